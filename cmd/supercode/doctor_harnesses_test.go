package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"supercode/handlers/harness"
	"supercode/scripts/lab/must"
)

func TestAHarnessThatFailsUnderNodeIsNotOnlyToBeReinstalled(t *testing.T) {
	dir := t.TempDir()
	must.Pass(t, os.Symlink("/bin/sh", dir+"/node"))
	for interpreter, wantsNode := range map[string]bool{dir + "/node": true, "/bin/sh": false} {
		program := filepath.Join(t.TempDir(), "pi")
		must.Pass(t, os.WriteFile(program, []byte("#!"+interpreter+"\necho SyntaxError; exit 1\n"), 0o700))
		finding := checkVersion(t.Context(), "pi", program, harness.Releases{})
		if finding.OK || strings.Contains(finding.Remedy, "node --version") != wantsNode {
			t.Errorf("under %s: %+v", interpreter, finding)
		}
	}
}
