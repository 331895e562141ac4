package proc

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// Installed finds a command's program as Launch does, in that PATH and from that directory.
// It skips PATH's relative entries, through which a workspace could supply the harness.
func Installed(program, path, dir string) (string, error) {
	if strings.Contains(program, "/") {
		if !filepath.IsAbs(program) {
			program = filepath.Join(dir, program)
		}
		return exec.LookPath(program)
	}
	for _, entry := range filepath.SplitList(path) {
		if filepath.IsAbs(entry) {
			if found, err := exec.LookPath(filepath.Join(entry, program)); err == nil {
				return found, nil
			}
		}
	}
	return "", notInstalled{program, path}
}

// notInstalled is exec.ErrNotFound with a remedy.
type notInstalled struct{ program, path string }

func (e notInstalled) Error() string {
	return fmt.Sprintf("%s is not installed in the agent's PATH (%s); install it there", e.program, e.path)
}

func (notInstalled) Unwrap() error { return exec.ErrNotFound }
