package proc

import (
	"golang.org/x/sys/unix"

	"supercode/bus"
)

// wearMark does nothing, as no sign of its guardian stays on a process here.
func wearMark(bus.Process) error { return nil }

// endWithParent has no call to make. A harness ends when its input does.
func endWithParent() error { return nil }

// pauseAdoption does nothing, as every orphan goes to launchd.
func pauseAdoption() (resume func()) { return func() {} }

func peerPID(socket int) (int, error) {
	return unix.GetsockoptInt(socket, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
}
