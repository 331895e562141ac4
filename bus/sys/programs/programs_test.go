package programs

import (
	"os"
	"path/filepath"
	"testing"

	"supercode/bus/sys/home"
	"supercode/scripts/lab/must"
)

func TestThePathOutlastsEveryStateOfTheInstallation(t *testing.T) {
	dir, root := home.Dir(t.TempDir()), t.TempDir()
	install := func(version string) {
		must.Pass(t, os.WriteFile(filepath.Join(root, version), []byte(version), 0o700))
		must.Pass(t, os.RemoveAll(root+"/link"))
		must.Pass(t, os.Symlink(version, root+"/link"))
	}
	install("v1")
	p := program{path: dir.Program(home.DaemonProgram), installed: []string{root + "/link", root + "/v1"}, original: must.Have(os.Open(root + "/v1"))}
	defer p.original.Close()
	want := func(when, version, path string) {
		t.Helper()
		must.Pass(t, p.mend())
		if got := string(must.Get(os.ReadFile(p.path))(t)); got != version || Installed(dir) != path {
			t.Errorf("%s, the home has %s from %s", when, got, Installed(dir))
		}
	}
	want("at first", "v1", root+"/link")
	must.Pass(t, os.Remove(root+"/v1"))
	want("with nothing installed", "v1", p.path)
	install("v2")
	want("after the upgrade", "v2", root+"/link")
}
