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

// ceiling is the first descriptor that is not to be taken. Those above are kept for the stores, and some below
// for commands, each of which makes one connection. The system gives out the lowest free descriptor, so
// a new one's number shows that all below it are in use, with no counting.
func ceiling(files int, forCommand bool) int {
	unreserved := files - min(files/3, 512)
	if forCommand {
		return unreserved
	}
	return unreserved * 3 / 4
}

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
		if number(probe) < ceiling(files, false) {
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

// number is zero for one that is closed.
func number(d descriptor) (n int) {
	if raw, err := d.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n = int(fd) })
	}
	return n
}
