package proc

import "golang.org/x/sys/unix"

func systemResources() []resource {
	return []resource{
		{"pending signals", unix.RLIMIT_SIGPENDING, unlimited},
		{"message queues", unix.RLIMIT_MSGQUEUE, unlimited},
		{"real-time priority", unix.RLIMIT_RTPRIO, 0},
	}
}

func niceness() int {
	const offset = 20                                     // the system call gives no negative result
	priority, _ := unix.Getpriority(unix.PRIO_PROCESS, 0) // it fails only on another process
	return offset - priority
}

func unblockSignals() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil) }
