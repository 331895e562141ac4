//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"

	"supercode/bus/sys/proc"
	"supercode/scripts/lab/powerloss"
	"supercode/scripts/lab/world"
)

// command starts supercode, but not during a power loss: it would start a daemon on a home that is being edited.
func (r *run) command(args ...string) *world.Running {
	r.power.RLock()
	defer r.power.RUnlock()
	return r.Start(args...)
}

// losePower kills every process but the terminals', and takes from the home what was never synced.
func (r *run) losePower(dice *rand.Rand) error {
	r.power.Lock()
	defer r.power.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), world.Patience)
	defer cancel()
	// A process may have started another since it was listed, so this goes on until none is found.
	for {
		victims := slices.DeleteFunc(descendants(), r.sessions.owns)
		if len(victims) == 0 {
			return powerloss.Imitate(r.State, dice)
		}
		// All are frozen first, so that none can act on the end of another.
		for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
			for _, p := range victims {
				proc.Signal(p.Process, signal)
			}
		}
		for _, p := range victims {
			if err := proc.Wait(ctx, p.Process); err != nil {
				return fmt.Errorf("%s outlived SIGKILL: %w", p, err)
			}
		}
	}
}
