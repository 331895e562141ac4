package proc

import "golang.org/x/sys/unix"

func systemResources() []resource { return nil }

func niceness() int {
	nice, _ := unix.Getpriority(unix.PRIO_PROCESS, 0) // it fails only on another process
	return nice
}

// unblockSignals has no call to make without cgo. Go itself unblocks the signals that end a process.
func unblockSignals() {}
