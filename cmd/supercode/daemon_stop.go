package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/sessions/keeper"
)

const (
	exitTimeout = 2 * time.Minute
	// forceAfter is how long --force lets the daemon end by itself. It is less than a handshake may take.
	forceAfter = 15 * time.Second
)

func (a *app) daemonStop() *cobra.Command {
	type stopped struct {
		Stopped bool `json:"stopped"` // false if none was running
	}
	var shutdown bus.Shutdown
	cmd := a.verb(&cobra.Command{
		Use:     "stop",
		Short:   "Stop the daemon and the harnesses that it hosts",
		Long:    "Stops the daemon. Mail stays stored. While an agent is busy it refuses, unless told what to do about that.",
		Example: "  supercode daemon stop --when-idle",
		Args:    arguments(0, 0),
	}, func(ctx context.Context, _ []string) error {
		socket, err := a.line.Home().Dial()
		if err == nil {
			socket.Close()
		} else if _, err := a.line.Running(); errors.Is(err, client.ErrNoDaemon) && !a.homeIsHeld() && len(keeper.List(a.line.Home())) == 0 {
			return result(a, stopped{false}, "no daemon is running")
		}
		starter, err := a.stopDaemon(ctx, shutdown)
		if err != nil {
			return err
		}
		starter.Close()
		return result(a, stopped{true}, "stopped the daemon")
	})
	shutdownFlags(cmd, &shutdown)
	return cmd
}

func shutdownFlags(cmd *cobra.Command, shutdown *bus.Shutdown) {
	force := "cut running turns short, and kill a daemon that hangs"
	if shutdown.Keep {
		force = "kill a daemon that hangs"
	}
	cmd.Flags().BoolVar(&shutdown.Force, "force", false, force)
	cmd.Flags().BoolVar(&shutdown.WhenIdle, "when-idle", false, "wait for running turns to end")
	cmd.MarkFlagsMutuallyExclusive("force", "when-idle")
}

// stopDaemon returns once no daemon runs. None can start until the caller closes the Starter.
func (a *app) stopDaemon(ctx context.Context, shutdown bus.Shutdown) (*client.Starter, error) {
	// A daemon that hangs cannot say who is the owner, so that is judged here.
	if !shutdown.Force || a.line.Caller().InSession() || proc.Guarded() {
		return a.askToStop(ctx, shutdown)
	}
	kill := time.AfterFunc(forceAfter, func() {
		if holder := a.lockHolder(); proc.Alive(holder) {
			note("The daemon (pid %d) has not ended within %s, so it is killed. No mail is lost.", holder.PID, forceAfter)
			// The mark keeps waiting commands from starting another.
			if err := errors.Join(os.WriteFile(a.line.Home().Stopped(), nil, 0o600), syscall.Kill(holder.PID, syscall.SIGKILL)); err != nil {
				note("supercode: %v", err)
			}
		}
	})
	starter, err := a.askToStop(ctx, shutdown)
	// A daemon whose password file was lost or changed lets nobody in.
	lockedOut := errors.Is(err, nats.ErrAuthorization) || errors.Is(err, fs.ErrNotExist)
	holder := a.lockHolder()
	signalled := lockedOut && proc.Alive(holder) && syscall.Kill(holder.PID, syscall.SIGTERM) == nil && proc.Wait(ctx, holder) == nil
	if killed := !kill.Stop(); (killed || signalled) && err != nil {
		return a.askToStop(ctx, shutdown)
	}
	return starter, err
}

func (a *app) lockHolder() (holder bus.Process) {
	_ = home.ReadJSON(a.line.Home().Lock(), &holder) // without it, nothing is killed
	return holder
}

// homeIsHeld reports whether a daemon runs, even one that has no socket: it may be starting, or have lost it.
func (a *app) homeIsHeld() bool {
	lock := flock.New(a.line.Home().Lock(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func (a *app) askToStop(ctx context.Context, shutdown bus.Shutdown) (*client.Starter, error) {
	if proc.Kept(os.Getpid(), a.line.Home()) {
		return nil, bus.ErrOwnerOnly // there may be no daemon to say so
	}
	if err := a.ownerOnly(ctx); err != nil {
		return nil, err
	}
	if err := a.recoverKeepers(ctx, shutdown); err != nil {
		return nil, err
	}
	// The wait for running turns can be long, and must not keep out a `stop --force` or a start after a crash.
	if shutdown.WhenIdle {
		note("Waiting for running turns to end.")
		if err := a.requestStop(ctx, shutdown); err != nil {
			return nil, err
		}
	}
	starter, err := client.NewStarter(ctx, a.line.Home())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, exitTimeout)
	defer cancel()
	if err := a.requestStop(ctx, shutdown); err != nil {
		starter.Close()
		return nil, err
	}
	if err := starter.AwaitExit(ctx); err != nil {
		starter.Close()
		return nil, fmt.Errorf("the daemon has not ended; `supercode daemon logs` may say why, and --force kills it: %w", err)
	}
	if shutdown.Keep {
		return starter, nil
	}
	// A daemon that was away, or had to be killed, has ended none.
	if err := keeper.EndAll(a.line.Home()); err != nil {
		starter.Close()
		return nil, err
	}
	return starter, nil
}

// recoverKeepers starts a daemon for the agents that run without one and are about to be ended, so that what they have done is logged.
func (a *app) recoverKeepers(ctx context.Context, shutdown bus.Shutdown) error {
	dir := a.line.Home()
	if shutdown.Keep || shutdown.Force || len(keeper.List(dir)) == 0 {
		return nil
	}
	if _, err := a.line.Connect(ctx); err == nil {
		return nil
	}
	if busy := keeper.Busy(ctx, dir); len(busy) > 0 {
		return bus.Errorf(bus.Busy, "busy agents: %s; the daemon does not start, so nothing can wait for them; use --force to cut their turns short", strings.Join(busy, ", "))
	}
	return nil
}

// requestStop keeps asking a daemon that has no socket yet: nobody waits for the start of one that a keeper has started.
func (a *app) requestStop(ctx context.Context, shutdown bus.Shutdown) error {
	for {
		if heard, err := a.sendStop(ctx, shutdown); heard || err != nil || !a.homeIsHeld() {
			return err
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("the daemon does not answer; `supercode daemon logs` may say why, and --force kills it: %w", ctx.Err())
		}
	}
}

func (a *app) sendStop(ctx context.Context, shutdown bus.Shutdown) (heard bool, _ error) {
	c, err := a.line.Running()
	if errors.Is(err, client.ErrNoDaemon) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	shutdown.Waiter = nats.InboxPrefix + "stop." + bus.RandomHex(12)
	if _, err = c.Conn().SubscribeSync(shutdown.Waiter); err == nil {
		_, err = client.Call(ctx, c, bus.StopDaemon, shutdown)
	}
	// A daemon that is already on its way out hangs up instead of replying.
	if c.HungUp(ctx, err) {
		return false, nil
	}
	return true, err
}
