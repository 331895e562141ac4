//go:build linux

package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/proc"
)

// A blow waits for its moment, and reports whether it then killed something.
type blow struct {
	name   string
	weight int
	strike func(*run, context.Context, *rand.Rand) bool
}

var blows = []blow{
	{"daemon, at any time", 4, func(r *run, ctx context.Context, dice *rand.Rand) bool {
		return pause(ctx, dice, 400*time.Millisecond) && killOne(ctx, dice, process.isDaemon, 0)
	}},
	{"daemon, as it starts or recovers", 5, func(r *run, ctx context.Context, dice *rand.Rand) bool {
		return killOne(ctx, dice, process.isDaemon, 120*time.Millisecond)
	}},
	{"daemon, in a turn", 3, func(r *run, ctx context.Context, dice *rand.Rand) bool {
		return r.awaitStep(ctx, dice, pick(dice, r.harnesses)) && killOne(ctx, dice, process.isDaemon, 0)
	}},
	{"harness, at any time", 4, func(r *run, ctx context.Context, dice *rand.Rand) bool {
		return killOne(ctx, dice, process.isHarness, 600*time.Millisecond)
	}},
	{"harness, in a turn", 3, func(r *run, ctx context.Context, dice *rand.Rand) bool {
		agent := pick(dice, r.harnesses)
		return r.awaitStep(ctx, dice, agent) && r.killHarness(ctx, agent)
	}},
	{"daemon and all under it, in a turn", 1, func(r *run, ctx context.Context, dice *rand.Rand) bool {
		if !r.awaitStep(ctx, dice, pick(dice, r.harnesses)) {
			return false
		}
		all := descendants()
		i := slices.IndexFunc(all, process.isDaemon)
		return i >= 0 && killTree(all[i])
	}},
}

// momentLimit bounds the wait for one blow's moment.
const momentLimit = 10 * time.Second

// strike deals one blow, and gives its name, or nothing if its moment did not come.
func (r *run) strike(ctx context.Context, dice *rand.Rand) string {
	var weighted []blow
	for _, b := range blows {
		weighted = append(weighted, slices.Repeat([]blow{b}, b.weight)...)
	}
	chosen := pick(dice, weighted)
	ctx, cancel := context.WithTimeout(ctx, momentLimit)
	defer cancel()
	// How often a blow rolls depends on timing, so it gets dice of its own.
	if !chosen.strike(r, ctx, rand.New(rand.NewPCG(dice.Uint64(), 0))) {
		return ""
	}
	return chosen.name
}

// killOne waits for a victim to exist, then for up to delay, and kills it.
func killOne(ctx context.Context, dice *rand.Rand, isVictim func(process) bool, delay time.Duration) bool {
	for {
		if victims := slices.DeleteFunc(descendants(), func(p process) bool { return !isVictim(p) }); len(victims) > 0 {
			victim := pick(dice, victims)
			return pause(ctx, dice, delay) && victim.kill() && proc.Wait(ctx, victim.Process) == nil
		}
		if !pause(ctx, dice, 10*time.Millisecond) {
			return false
		}
	}
}

// killHarness kills what is under an agent's process too, as that may be only a launcher of the real program.
func (r *run) killHarness(ctx context.Context, agent string) bool {
	c, err := client.Dial(r.State)
	if err != nil {
		return false
	}
	defer c.Close()
	peer, err := client.Call(ctx, c, bus.FindPeer, bus.Target{Name: agent})
	all := descendants()
	i := slices.IndexFunc(all, func(p process) bool { return p.PID == peer.PID })
	return err == nil && i >= 0 && killTree(all[i])
}

func killTree(root process) bool {
	rest := below(root)
	killed := root.kill()
	for _, p := range rest {
		p.kill()
	}
	return killed
}

// awaitStep waits for one of an agent's next few requests to the model, and a little longer.
func (r *run) awaitStep(ctx context.Context, dice *rand.Rand, agent string) bool {
	for range 1 + dice.IntN(3) {
		select {
		case <-r.steps[agent]:
		case <-ctx.Done():
		}
	}
	return pause(ctx, dice, 200*time.Millisecond)
}

// pause waits for a random time up to most, and reports whether ctx still lasts.
func pause(ctx context.Context, dice *rand.Rand, most time.Duration) bool {
	select {
	case <-time.After(time.Duration(dice.Int64N(int64(most) + 1))):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func pick[T any](dice *rand.Rand, from []T) T { return from[dice.IntN(len(from))] }
