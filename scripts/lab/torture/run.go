//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/scripts/lab/world"
)

type options struct {
	seed            uint64
	kills, perRound int
	harnesses       []string // each is also its agent's name
	terminals       []string // the harnesses that run in a terminal
	keep            bool
	out             io.Writer
}

// run is one world under torture. It goes in rounds: load and kills, then rest, a check, and fresh
// sessions. No mail is in flight when a session is reset, so each round's evidence is complete.
type run struct {
	*world.World
	options
	tally
	tokens   atomic.Int64
	agents   []string // the hosted ones, and those in terminals
	sessions terminalSessions
	// steps and sends tell the killer of an agent's requests to the model, and of mail that sets out for it.
	steps, sends map[string]chan struct{}
	// power is locked during a power loss.
	power sync.RWMutex

	mu         sync.Mutex
	evidence   evidence
	recipients map[string]string // by token
}

func torture(ctx context.Context, o options) (err error) {
	if err := adoptOrphans(); err != nil {
		return err
	}
	w, err := world.New(slices.Concat(o.harnesses, o.terminals)...)
	if err != nil {
		return err
	}
	r := &run{World: w, options: o, recipients: map[string]string{}, tally: tally{began: time.Now(), blows: map[string]int{}}}
	defer func() { err = errors.Join(err, r.sessions.close(), r.close(err != nil && o.keep)) }()
	if err := r.setUp(); err != nil {
		return err
	}
	fmt.Fprintf(o.out, "seed %d, %d kills, for %s\n", o.seed, o.kills, strings.Join(r.agents, ", "))
	dice := rand.New(rand.NewPCG(o.seed, 0))
	for round := 1; r.dealt < o.kills && ctx.Err() == nil && err == nil; round++ {
		err = r.round(ctx, dice)
		fmt.Fprintf(o.out, "round %d: %s\n", round, r.progress())
	}
	if err == nil {
		err = r.finish()
	}
	r.summarize(o.out)
	switch {
	case err != nil:
		return err
	case r.faults > 0:
		return fmt.Errorf("%d faults", r.faults)
	case r.dealt < o.kills:
		return fmt.Errorf("no fault so far, but it was stopped after %d of %d kills", r.dealt, o.kills)
	}
	return nil
}

func (r *run) setUp() error {
	for _, name := range slices.Concat(senders, readers, r.harnesses) {
		args := []string{"agent", "create", name}
		if slices.Contains(r.harnesses, name) {
			args = append(args, "--harness", name)
		}
		if err := r.Run(args...).Err(); err != nil {
			return err
		}
	}
	r.agents = slices.Clone(r.harnesses)
	for _, harness := range r.terminals {
		r.agents = append(r.agents, terminalAgent(harness))
	}
	r.steps, r.sends = map[string]chan struct{}{}, map[string]chan struct{}{}
	for _, agent := range r.agents {
		r.steps[agent], r.sends[agent] = make(chan struct{}), make(chan struct{})
	}
	r.Model.Script(r.script)
	return nil
}

func (r *run) round(ctx context.Context, dice *rand.Rand) error {
	r.evidence = evidence{}
	first := len(r.Model.Requests())
	for _, harness := range r.terminals {
		if err := r.sessions.open(r.World, harness); err != nil {
			return err
		}
	}
	if err := r.storm(ctx, dice); err != nil {
		return err
	}
	// Mail that is stuck is for the checker to name, so it runs whatever this gives.
	restErr := r.rest()
	if err := r.collect(r.evidence.letters); err != nil {
		return errors.Join(restErr, err)
	}
	for _, agent := range r.harnesses {
		if err := r.Run("agent", "reset", agent).Err(); err != nil {
			return errors.Join(restErr, err)
		}
	}
	if err := r.sessions.close(); err != nil {
		return errors.Join(restErr, err)
	}
	r.evidence.requests = r.Model.Requests()[first:]
	r.evidence.survivors = survivors(world.Patience, process.staysAtRest)
	r.add(r.out, r.evidence, check(r.evidence))
	return restErr
}

// storm keeps mail flowing through one round's kills, or until a sender has sent all that it may.
func (r *run) storm(ctx context.Context, dice *rand.Rand) error {
	ctx, stop := context.WithCancel(ctx)
	var load errgroup.Group
	for _, name := range senders {
		own := rand.New(rand.NewPCG(dice.Uint64(), 0))
		load.Go(func() error {
			defer stop()
			return r.keepSending(ctx, own, name)
		})
	}
	// Only a command starts a daemon, so the readers last until the bus senders have finished.
	reading, stopReading := context.WithCancel(context.Background())
	var readersDone sync.WaitGroup
	for _, name := range readers {
		own := rand.New(rand.NewPCG(dice.Uint64(), 0))
		readersDone.Go(func() { r.keepReading(reading, own, name) })
	}
	var err error
	for goal := min(r.dealt+r.perRound, r.kills); r.dealt < goal && ctx.Err() == nil && err == nil; {
		err = r.strike(ctx, dice)
	}
	stop()
	err = errors.Join(err, load.Wait())
	stopReading()
	readersDone.Wait()
	return err
}

// rest lets the mail arrive. A last message to each agent takes queued mail along, as any waking one does.
func (r *run) rest() error {
	ctx, cancel := context.WithTimeout(context.Background(), 3*world.Patience)
	defer cancel()
	for _, mailbox := range readers {
		r.noteReading(mailbox, r.Run("message", "inbox", "--as", mailbox, "--json", "--limit", "100000"))
	}
	for _, agent := range r.agents {
		if _, err := r.post(bus.Send{As: senders[0], To: agent, Until: bus.Stored}); err != nil {
			return err
		}
	}
	for _, agent := range r.agents {
		atRest := func(p bus.Peer) bool { return p.State == bus.SessionIdle && p.Unread == 0 }
		if peer, err := world.Until(ctx, r.World, bus.FindPeer, bus.Target{Name: agent}, atRest); err != nil {
			return fmt.Errorf("%s did not come to rest: it is %s with %d unread (%s): %w", agent, peer.State, peer.Unread, peer.Reason, err)
		}
	}
	// An idle agent may yet get a prompt for an ask.
	settled := func(report bus.Report) bool { return report.State == bus.Answered || report.State == bus.MailFailed }
	for _, l := range r.evidence.letters {
		if !l.ask {
			continue
		}
		if _, err := world.Until(ctx, r.World, bus.ShowMessage, bus.Lookup{ID: l.id}, settled); err != nil {
			return fmt.Errorf("the ask %s stayed open: %w", l.token, err)
		}
	}
	return nil
}

// collect asks the daemon what became of the letters.
func (r *run) collect(letters []*letter) (err error) {
	for _, l := range letters {
		if l.report, err = call(r.World, bus.ShowMessage, bus.Lookup{ID: l.id}); bus.CodeOf(err) == bus.NotFound {
			continue
		}
		if err == nil && l.ask {
			var thread bus.Page
			thread, err = call(r.World, bus.ShowThread, bus.Lookup{ID: l.id})
			l.settlers = slices.DeleteFunc(thread.Messages, func(m bus.Message) bool { return !m.Answers })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// finish checks that later kills changed nothing of earlier rounds, and that a daemon that is stopped takes its harnesses along.
func (r *run) finish() error {
	for _, l := range r.letters {
		before := l.report
		if err := r.collect([]*letter{l}); err != nil {
			return err
		}
		if l.report.State != before.State || l.report.Body != before.Body || len(l.report.Receipts) != len(before.Receipts) {
			return fmt.Errorf("%s has changed since its round, from %+v to %+v", l.token, before, l.report)
		}
	}
	for _, agent := range r.harnesses {
		if err := r.Run("agent", "start", agent).Err(); err != nil {
			return err
		}
	}
	if err := r.Run("daemon", "stop", "--force").Err(); err != nil {
		return err
	}
	last := evidence{survivors: survivors(world.Patience, func(process) bool { return false })}
	r.add(r.out, last, check(last))
	if _, why, ended := strings.Cut(r.DaemonLog(), "the daemon has ended"); ended {
		return fmt.Errorf("a daemon ended by itself: %.500s", why)
	}
	return nil
}

// survivors gives the descendants that do not end in time, less those that may stay, and kills them.
func survivors(patience time.Duration, mayStay func(process) bool) (names []string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for {
		left := slices.DeleteFunc(descendants(), mayStay)
		if len(left) > 0 && proc.Wait(ctx, left[0].Process) == nil {
			continue
		}
		for _, p := range left {
			names = append(names, p.String())
			p.kill()
		}
		return names
	}
}

func (r *run) close(keep bool) error {
	if !keep {
		return r.Close()
	}
	fmt.Fprintln(r.out, "the scratch directory is", r.Dir)
	defer r.Model.Close()
	return r.StopDaemon()
}
