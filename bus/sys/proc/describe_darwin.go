package proc

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const utf8Locale = "en_US.UTF-8"

// HoldingsOf gives what those processes have open. One that has ended, or is another user's, is left out.
func HoldingsOf(pids ...int) (map[int]Holdings, error) { return askLsof("/usr/sbin/lsof", pids) }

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
