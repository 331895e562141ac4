package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"time"
)

// groupLimit ends a group that hangs.
const groupLimit = 15 * time.Minute

// bench is one run of a group. As in a test, a failure ends the group, and its cleanups run.
type bench struct {
	options
	ctx      context.Context
	rows     []row
	cleanups []func() error
}

type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// expect keeps a figure from being reported for work that was not done.
func expect(holds bool, format string, args ...any) {
	if !holds {
		check(fmt.Errorf(format, args...))
	}
}

// attempt gives the failure that ended work, if one did.
func attempt(work func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			err = fmt.Errorf("%v\n%s", cause, debug.Stack())
		}
	}()
	work()
	return nil
}

func runGroup(ctx context.Context, o options, g group) ([]row, error) {
	ctx, cancel := context.WithTimeout(ctx, groupLimit+o.soak)
	defer cancel()
	b, began := &bench{options: o, ctx: ctx}, time.Now()
	err := attempt(func() { b.scoped(func() { g.run(b) }) })
	fmt.Fprintf(os.Stderr, "bench: %s took %s\n", g.name, time.Since(began).Round(time.Second))
	return b.rows, err
}

// scoped runs work, and then the cleanups that it added.
func (b *bench) scoped(work func()) {
	outer := b.cleanups
	b.cleanups = nil
	err := attempt(work)
	for _, cleanup := range slices.Backward(b.cleanups) {
		err = errors.Join(err, cleanup())
	}
	b.cleanups = outer
	check(err)
}

func (b *bench) cleanup(undo func()) {
	b.cleanups = append(b.cleanups, func() error { undo(); return nil })
}

func (b *bench) report(r row) { b.rows = append(b.rows, r) }

// trial does a piece of work once, and says how long the part that counts took.
type trial func() time.Duration

func timed(work func()) trial {
	return func() time.Duration {
		began := time.Now()
		work()
		return time.Since(began)
	}
}

// rounds bounds a measurement by count and by time. It has three rounds at least, unless count is lower.
type rounds struct {
	count int
	limit time.Duration
}

// medians runs the trials in turn, round after round, so that the machine's noise falls on all alike.
// Each round starts with another trial. A nil trial gives zero.
func (b *bench) medians(r rounds, trials ...trial) []quantity {
	samples := make([][]time.Duration, len(trials))
	for round, began := 0, time.Now(); round < r.count && (round < 3 || time.Since(began) < r.limit); round++ {
		check(b.ctx.Err())
		for step := range trials {
			if i := (round + step) % len(trials); trials[i] != nil {
				samples[i] = append(samples[i], trials[i]())
			}
		}
	}
	middles := make([]quantity, len(trials))
	for i := range trials {
		middles[i] = duration(median(samples[i]))
	}
	return middles
}

func median[T ~int64 | ~float64](samples []T) T {
	if len(samples) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// pause lets time pass, where time is what is measured.
func (b *bench) pause(d time.Duration) {
	select {
	case <-time.After(d):
	case <-b.ctx.Done():
		check(b.ctx.Err())
	}
}
