package connlimit

import (
	"fmt"
	"os"
	"syscall"

	"supercode/bus"
)

// minFiles is what a daemon needs to open its stores and serve a few commands.
const minFiles = 64

// FileLimit is how many files this process may have open.
func FileLimit() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it fails only on an unknown resource
	return int(min(limit.Cur, 1<<30))
}

// reserve is how many of the highest descriptors are kept for the stores. The system gives out the
// lowest free one, so a new descriptor's number shows that all below it are in use, with no counting.
func reserve(files int) int { return min(files/3, 512) }

// CheckLimit refuses a limit on open files under which no daemon could work.
func CheckLimit() error {
	if files := FileLimit(); files < minFiles {
		return fmt.Errorf("the daemon needs to open at least %d files; %s", minFiles, raiseLimit(files))
	}
	return nil
}

// CheckRoom refuses, with a *bus.Error, work that would keep descriptors from the stores' reserve.
func CheckRoom() error {
	files := FileLimit()
	if probe, err := os.Open(os.DevNull); err == nil {
		defer probe.Close()
		if number(probe) < (files-reserve(files))*3/4 {
			return nil
		}
	}
	return bus.Errorf(bus.Failed, "the daemon is short of file descriptors; stop some agents, or %s", raiseLimit(files))
}

func raiseLimit(files int) string {
	return fmt.Sprintf("raise its limit of %d open files (ulimit -n) and run `supercode daemon restart`", files)
}

// descriptor is a file or a connection.
type descriptor interface {
	SyscallConn() (syscall.RawConn, error)
}

// control does nothing with one that is closed.
func control(d descriptor, use func(fd int)) {
	if raw, err := d.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}

func number(d descriptor) (n int) {
	control(d, func(fd int) { n = fd })
	return n
}
