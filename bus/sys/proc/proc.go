// Package proc starts, identifies, waits for and ends processes, on Linux and macOS.
//
// Every process that Launch starts has a guardian for its parent: a copy of this
// program that ends the whole tree when the launcher asks, or dies. A Keeper
// is the guardian of its own child, which saves a process.
package proc

import (
	"context"
	"errors"
	"fmt"

	"supercode/bus"
)

// ErrGone says that no running process has that id.
var ErrGone = errors.New("no such process")

// status is a row of the system's process table.
type status struct {
	bus.Process
	name    string
	parent  int
	session int // set only by table
	zombie  bool
}

// Find identifies the running process with that id. Its Start is in clock ticks
// since boot on Linux, and in microseconds since the epoch on macOS.
func Find(pid int) (bus.Process, error) {
	s, err := stat(pid)
	if err == nil && s.zombie {
		err = ErrGone
	}
	if err != nil {
		return bus.Process{}, fmt.Errorf("process %d: %w", pid, err)
	}
	return s.Process, nil
}

// Alive reports whether p still runs. A zombie does not, nor does p if another process has its id.
func Alive(p bus.Process) bool {
	s, err := stat(p.PID)
	return err == nil && !s.zombie && s.Start == p.Start
}

// Wait returns nil once p has ended, or the error of ctx. p need not be a child.
func Wait(ctx context.Context, p bus.Process) error {
	if p.PID <= 0 {
		return nil
	}
	exit, err := exitFile(p.PID)
	if err == nil {
		defer exit.Close()
	}
	// Only now is it certain that the file watches p, and not an heir to its id.
	if errors.Is(err, ErrGone) || !Alive(p) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("watch process %d: %w", p.PID, err)
	}
	return awaitExit(ctx, exit)
}
