package main

import (
	"os"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// denySockets makes socket(2) fail with EPERM in this thread and its children, as Codex's sandbox does.
func denySockets() error {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SOCKET, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(program))); errno != 0 {
		return errno
	}
	return nil
}

func TestASandboxIsNamedAndStartsNoDaemon(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	cmd := w.Command(world.Context(t), "supercode", "message", "send", "lead", "hello")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread and its filter end with the goroutine
		err := denySockets()
		if err == nil {
			err = cmd.Start()
		}
		started <- err
	}()
	must.Pass(t, <-started)
	err := cmd.Wait()
	if cmd.ProcessState.ExitCode() != exitFailed || !strings.Contains(stderr.String(), "sandbox") || !strings.Contains(stderr.String(), "send_message") {
		t.Errorf("%v: %s", err, &stderr)
	}
	if _, err := os.Stat(w.State.DaemonLog()); err == nil {
		t.Error("a daemon was started")
	}
}
