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

	"supercode/bus/sys/proc"
	"supercode/handlers/sessions/keeper"
)

// DaemonPID asks the running daemon for its pid. It starts none.
func (w *World) DaemonPID() (int, error) {
	status, err := JSON[struct{ PID int }](w, "daemon", "status")
	if err == nil && status.PID <= 1 {
		err = fmt.Errorf("daemon status gave the pid %d", status.PID)
	}
	return status.PID, err
}

// KillDaemon ends the daemon with SIGKILL, and waits until its lock is free. A hosted agent's keeper then starts another.
func (w *World) KillDaemon() error {
	pid, err := w.DaemonPID()
	if err != nil {
		return err
	}
	return w.kill(pid)
}

// KillAll ends the daemon and every keeper with SIGKILL, so that turns are cut short and nothing starts another daemon.
func (w *World) KillAll() error {
	pid, err := w.DaemonPID()
	if err != nil {
		return err
	}
	// Frozen, it cannot take in the end of its keepers.
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		return err
	}
	for _, mailbox := range keeper.List(w.State) {
		err = errors.Join(err, w.KillKeeper(mailbox))
	}
	return errors.Join(err, w.kill(pid))
}

// KillKeeper ends the keeper of the agent with that mailbox with SIGKILL, if it has one, and waits.
func (w *World) KillKeeper(mailbox string) error {
	process, _ := keeper.Process(w.State, mailbox)
	proc.Signal(process, syscall.SIGKILL)
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	return proc.Wait(ctx, process)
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

// StopDaemon stops the daemon and the keepers, if any run. One that has to be killed is an error.
func (w *World) StopDaemon() error {
	if !w.daemonRuns() && len(keeper.List(w.State)) == 0 {
		return nil
	}
	pid, statusErr := w.DaemonPID()
	if pid == os.Getpid() {
		return nil // the test runs it, and stops it
	}
	stopped := w.Run("daemon", "stop", "--force")
	if left := keeper.List(w.State); len(left) > 0 {
		return errors.Join(fmt.Errorf("the keepers of %q did not stop: %s", left, stopped), keeper.EndAll(w.State))
	}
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
