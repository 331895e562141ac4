package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

const exitTimeout = 2 * time.Minute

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
		if _, err := a.line.Running(); errors.Is(err, client.ErrNoDaemon) {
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
	cmd.Flags().BoolVar(&shutdown.Force, "force", false, "cut running turns short")
	cmd.Flags().BoolVar(&shutdown.WhenIdle, "when-idle", false, "wait for running turns to end")
	cmd.MarkFlagsMutuallyExclusive("force", "when-idle")
}

// stopDaemon returns once no daemon runs. None can start until the caller closes the Starter.
func (a *app) stopDaemon(ctx context.Context, shutdown bus.Shutdown) (*client.Starter, error) {
	if err := a.ownerOnly(ctx); err != nil {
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
		return nil, fmt.Errorf("the daemon has not ended; `supercode daemon logs` may say why: %w", err)
	}
	return starter, nil
}

func (a *app) requestStop(ctx context.Context, shutdown bus.Shutdown) error {
	c, err := a.line.Running()
	if errors.Is(err, client.ErrNoDaemon) {
		return nil
	}
	if err != nil {
		return err
	}
	// A daemon that is already on its way out hangs up instead of replying.
	if _, err = client.Call(ctx, c, bus.StopDaemon, shutdown); c.HungUp(ctx, err) {
		return nil
	}
	return err
}
