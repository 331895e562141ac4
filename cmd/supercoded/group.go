package main

import (
	"context"
	"fmt"

	"github.com/oklog/run"
)

// group is the daemon's oklog/run group. When any part returns, the parts are
// stopped one at a time, in the order of add, so each can still use those after it.
type group struct{ parts run.Group }

// onStop takes a place in that order for a step that needs to know why the group stops.
func (g *group) onStop(step func(cause error)) {
	stopped := make(chan struct{})
	g.parts.Add(func() error {
		<-stopped
		return nil
	}, func(cause error) {
		step(cause)
		close(stopped)
	})
}

func (g *group) add(name string, part func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	g.parts.Add(func() error {
		defer close(done)
		if err := part(ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}, func(error) {
		cancel()
		<-done
	})
}
