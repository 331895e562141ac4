package world

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// DaemonPID asks the running daemon for its pid. It starts none.
func (w *World) DaemonPID() (int, error) {
	status, err := JSON[struct{ PID int }](w, "daemon", "status")
	if err == nil && status.PID <= 1 {
		err = fmt.Errorf("daemon status gave the pid %d", status.PID)
	}
	return status.PID, err
}

// KillDaemon ends the daemon with SIGKILL, and waits until its lock is free.
func (w *World) KillDaemon() error {
	pid, err := w.DaemonPID()
	if err != nil {
		return err
	}
	return w.kill(pid)
}

func (w *World) kill(pid int) error {
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	// The daemon is not our child, and a client may start the next one at once, so either sign will do.
	for w.daemonRuns() && syscall.Kill(pid, 0) == nil {
		select {
		case <-time.After(2 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("the daemon (pid %d) outlived SIGKILL", pid)
		}
	}
	return nil
}

func (w *World) daemonRuns() bool {
	lock := flock.New(w.State.Lock(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// StopDaemon stops the daemon, if one runs. One that has to be killed is an error.
func (w *World) StopDaemon() error {
	if !w.daemonRuns() {
		return nil
	}
	pid, statusErr := w.DaemonPID()
	if pid == os.Getpid() {
		return nil // the test runs it, and stops it
	}
	stopped := w.Run("daemon", "stop", "--force")
	if !w.daemonRuns() {
		return nil
	}
	err := fmt.Errorf("the daemon did not stop: %s", stopped)
	if statusErr != nil {
		return errors.Join(err, statusErr)
	}
	return errors.Join(err, w.kill(pid))
}

// DaemonLog gives the daemon's diagnostics so far.
func (w *World) DaemonLog() string {
	text, _ := os.ReadFile(w.State.DaemonLog()) // there is none until a daemon has run
	return string(text)
}

func (w *World) checkLog() error {
	log := "\n" + w.DaemonLog()
	for _, sign := range []string{"WARNING: DATA RACE", "\npanic: ", "\nfatal error: ", "http: panic serving"} {
		if i := strings.Index(log, sign); i >= 0 {
			return fmt.Errorf("the daemon's log shows a fault:\n%.8000s", log[i:])
		}
	}
	return nil
}
