//go:build linux

package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/proc"
)

// A blow waits for its moment and kills something, or gives errMissed.
type blow struct {
	name   string
	weight int
	// terminal is the harness that must run in a terminal, if any.
	terminal string
	strike   func(*run, context.Context, *rand.Rand) error
}

var errMissed = errors.New("the blow's moment did not come")

func missedUnless(killed bool) error {
	if killed {
		return nil
	}
	return errMissed
}

var blows = []blow{
	{"daemon, at any time", 4, "", atAnyTime(process.isDaemon, 400*time.Millisecond)},
	{"daemon, as it starts or recovers", 4, "", func(r *run, ctx context.Context, dice *rand.Rand) error {
		old := descendants()
		isNew := func(p process) bool { return p.isDaemon() && !slices.ContainsFunc(old, p.is) }
		if slices.ContainsFunc(old, process.isDaemon) && !killOne(ctx, dice, process.isDaemon, 0) {
			return errMissed
		}
		return missedUnless(killOne(ctx, dice, isNew, 120*time.Millisecond))
	}},
	{"daemon, in a turn", 3, "", func(r *run, ctx context.Context, dice *rand.Rand) error {
		return missedUnless(r.awaitStep(ctx, dice, pick(dice, r.agents)) && killOne(ctx, dice, process.isDaemon, 0))
	}},
	{"daemon, with mail on its way to Claude Code's terminal", 2, "claude-code", withMailFor("claude-code", process.isDaemon)},
	{"daemon, with mail on its way to Codex's terminal", 2, "codex", withMailFor("codex", process.isDaemon)},
	{"harness, at any time", 3, "", atAnyTime(process.isHarness, 600*time.Millisecond)},
	{"harness, in a turn", 3, "", func(r *run, ctx context.Context, dice *rand.Rand) error {
		agent := pick(dice, r.harnesses)
		if !r.awaitStep(ctx, dice, agent) {
			return errMissed
		}
		// What is under it goes too, as it may be only a launcher of the real program.
		harness, found := r.harnessOf(ctx, agent)
		return missedUnless(found && killTree(harness))
	}},
	{"keeper, at any time", 2, "", atAnyTime(process.isKeeper, 600*time.Millisecond)},
	{"keeper, in a turn", 2, "", func(r *run, ctx context.Context, dice *rand.Rand) error {
		agent := pick(dice, r.harnesses)
		if !r.awaitStep(ctx, dice, agent) {
			return errMissed
		}
		harness, found := r.harnessOf(ctx, agent)
		return missedUnless(found && harness.isHarness() && harness.parent.kill())
	}},
	{"daemon and keepers, in a turn", 1, "", func(r *run, ctx context.Context, dice *rand.Rand) error {
		return missedUnless(r.awaitStep(ctx, dice, pick(dice, r.harnesses)) && killAll(func(p process) bool { return p.isDaemon() || p.isKeeper() }))
	}},
	{"relay, at any time", 1, "claude-code", atAnyTime(process.isRelay, 600*time.Millisecond)},
	{"relays, with mail on its way", 2, "claude-code", withMailFor("claude-code", process.isRelay)},
	{"power loss, in a turn", 2, "", func(r *run, ctx context.Context, dice *rand.Rand) error {
		if !r.awaitStep(ctx, dice, pick(dice, r.agents)) {
			return errMissed
		}
		return r.losePower(dice)
	}},
}

func atAnyTime(isVictim func(process) bool, delay time.Duration) func(*run, context.Context, *rand.Rand) error {
	return func(_ *run, ctx context.Context, dice *rand.Rand) error {
		return missedUnless(killOne(ctx, dice, isVictim, delay))
	}
}

// withMailFor kills all its victims just after a send to a terminal. It first waits for a step there, which shows that mail gets through.
func withMailFor(harness string, isVictim func(process) bool) func(*run, context.Context, *rand.Rand) error {
	return func(r *run, ctx context.Context, dice *rand.Rand) error {
		agent := terminalAgent(harness)
		return missedUnless(await(ctx, r.steps[agent]) && await(ctx, r.sends[agent]) && pause(ctx, dice, 150*time.Millisecond) && killAll(isVictim))
	}
}

// momentLimit bounds the wait for one blow's moment.
const momentLimit = 20 * time.Second

// nextBlow chooses by weight. Until each blow has been dealt it chooses among the others, so that a short run has them all.
func (r *run) nextBlow(dice *rand.Rand) blow {
	var weighted, undealt []blow
	for _, b := range blows {
		if b.terminal != "" && !slices.Contains(r.terminals, b.terminal) {
			continue
		}
		weighted = append(weighted, slices.Repeat([]blow{b}, b.weight)...)
		if r.blows[b.name] == 0 {
			undealt = append(undealt, b)
		}
	}
	if len(undealt) > 0 {
		return pick(dice, undealt)
	}
	return pick(dice, weighted)
}

// strike deals one blow and counts it, unless its moment does not come.
func (r *run) strike(ctx context.Context, dice *rand.Rand) error {
	chosen := r.nextBlow(dice)
	ctx, cancel := context.WithTimeout(ctx, momentLimit)
	defer cancel()
	// How often a blow rolls depends on timing, so it gets dice of its own.
	err := chosen.strike(r, ctx, rand.New(rand.NewPCG(dice.Uint64(), 0)))
	switch {
	case errors.Is(err, errMissed):
		return nil
	case err == nil:
		r.blows[chosen.name]++
		r.dealt++
		r.evidence.kills = append(r.evidence.kills, time.Now().Format(clockFormat)+" "+chosen.name)
	}
	return err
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

// harnessOf asks the daemon for a hosted agent's process.
func (r *run) harnessOf(ctx context.Context, agent string) (process, bool) {
	c, err := client.Dial(r.State)
	if err != nil {
		return process{}, false
	}
	defer c.Close()
	peer, err := client.Call(ctx, c, bus.FindPeer, bus.Target{Name: agent})
	all := descendants()
	i := slices.IndexFunc(all, func(p process) bool { return p.PID == peer.PID })
	if err != nil || i < 0 {
		return process{}, false
	}
	return all[i], true
}

// killAll reports whether there was a victim.
func killAll(isVictim func(process) bool) (killed bool) {
	for _, p := range descendants() {
		killed = isVictim(p) && p.kill() || killed
	}
	return killed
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
		await(ctx, r.steps[agent])
	}
	return pause(ctx, dice, 200*time.Millisecond)
}

// await reports whether the sign came before ctx ended.
func await(ctx context.Context, sign <-chan struct{}) bool {
	select {
	case <-sign:
		return true
	case <-ctx.Done():
		return false
	}
}

// tell gives a sign to the killer, if it waits for that now.
func tell(sign chan<- struct{}) {
	select {
	case sign <- struct{}{}:
	default:
	}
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
