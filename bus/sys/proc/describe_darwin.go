package proc

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Cwd gives a process's working directory, which macOS tells only through libproc.
func Cwd(int) string { return "" }

// Lockers gives the process that holds flock(2) on each of those files, which macOS does not record.
func Lockers([]string) map[string]int { return nil }

// programPath reads the path that follows the count of arguments. It is as the process was started, so it may be relative.
func programPath(pid int) (string, error) {
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil {
		return "", err
	}
	path, _, _ := strings.Cut(string(raw[min(4, len(raw)):]), "\x00")
	if !filepath.IsAbs(path) {
		return "", os.ErrNotExist
	}
	_, err = os.Stat(path)
	return path, err
}
