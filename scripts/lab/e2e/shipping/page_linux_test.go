package shipping

import (
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"supercode/bus/sys/home"
	"supercode/scripts/lab/manual"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestTheInstallPage(t *testing.T) {
	w := world.ForTest(t, "claude-code")
	delete(w.Env, home.Variable)
	w.State, w.Programs = home.Dir(w.Home+"/.supercode"), w.Home+"/.local/bin"
	goEnv := func(name string) string { return strings.TrimSpace(tool(t, root(t), nil, "go", "env", name)) }
	w.Env["GOCACHE"], w.Env["GOMODCACHE"], w.Env["GOPROXY"] = goEnv("GOCACHE"), goEnv("GOMODCACHE"), "off"
	w.Env["PATH"] = w.Programs + ":" + goEnv("GOROOT") + "/bin:" + w.Env["PATH"]
	// Go's telemetry would leave a process that writes to the home.
	must.Pass(t, manual.Start(w, manual.Example{Script: "go telemetry off"}).Wait().Err())
	// The source tree may be on no branch, which `git pull` needs.
	tool(t, w.Dir, nil, "git", "clone", "--quiet", "--depth", "1", "file://"+root(t), "origin")
	tool(t, w.Dir+"/origin", nil, "git", "switch", "--quiet", "--force-create", "main")
	tool(t, w.Dir, nil, "git", "clone", "--quiet", "origin", w.Workspace)

	r := manual.Read(t, w, "docs/install.md")
	r.Replace("amd64", runtime.GOARCH)
	r.Replace("v1.0.0", "v0.0.0-archive") // which no commit is tagged as
	// A build with an empty cache can take longer than a world waits.
	build := func() string {
		t.Helper()
		example := r.Take(t)
		running := manual.Start(w, example)
		<-running.Done
		return r.Compare(t, example, running.Wait())
	}
	must.Contain(t, "the installation", build(), "claude-code: connected")
	build() // the archive
	r.Next(t)
	must.Contain(t, "the version", w.Must(t, "version"), "v0.0.0-archive")
	w.Must(t, "agent", "spawn", "worker", "hello", "--harness", "claude-code", "--wait")
	w.Must(t, "message", "send", "worker", "queued before the upgrade", "--queue")

	build() // the upgrade
	if status := w.Must(t, "daemon", "status"); strings.Contains(status, "v0.0.0-archive") {
		t.Errorf("after the upgrade: %s", status)
	}
	w.Must(t, "message", "ask", "worker", "hello again")
	w.Told(t, "queued before the upgrade")
	w.Rests(t, "worker")

	r.Next(t) // uninstalling
	must.Pass(t, filepath.WalkDir(w.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(strings.TrimPrefix(entry.Name(), "."), "supercode") {
			t.Errorf("uninstalling left %s", path)
		}
		return err
	}))
	r.LeaveOut(t, "systemctl") // it would reach this machine's own service manager
}
