package proc

import (
	"golang.org/x/sys/unix"

	"supercode/bus"
)

// wearMark gives this process, and everything that it starts, the mark of that guardian.
func wearMark(guardian bus.Process) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_LOCKS, &limit); err != nil || limit.Max < markOf(guardian) {
		return nil // the tree is still found by parentage
	}
	limit.Cur = markOf(guardian)
	return unix.Setrlimit(unix.RLIMIT_LOCKS, &limit)
}

// endWithParent has the calling thread, and the program that it becomes, signalled when its parent dies.
func endWithParent() error { return unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGTERM), 0, 0, 0) }

// pauseAdoption lets orphans go to the system until resume is called.
func pauseAdoption() (resume func()) {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) // adopt has shown that it works
	return func() { _ = adopt(nil) }
}

func peerPID(socket int) (int, error) {
	credentials, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(credentials.Pid), nil
}
