package commands

import (
	"errors"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/delivery"
	"supercode/handlers/harness"
	"supercode/handlers/sessions"
	"supercode/projections"
	"supercode/scripts/lab/must"
)

// This file is the simulated daemon around the real writer: the mailer, and a session that reports.

// errCrash ends a step of the simulation: the daemon has died, perhaps in the middle of an append.
var errCrash = errors.New("the daemon crashed")

// command runs one command through the writer, on this goroutine.
func command[Command, Reply any](s *simulation, decide decider[Command, Reply], cmd Command) (Reply, error) {
	j, reply := newJob(owner, decide, cmd)
	torn := s.rig.log.keep >= 0
	must.Pass(s.rig.t, s.rig.write(s.rig.t.Context(), j))
	if torn && s.rig.log.keep < 0 {
		panic(errCrash)
	}
	return *reply, j.err
}

func (s *simulation) report(seen ...bus.Observation) {
	if len(seen) > 0 {
		_, err := command(s, observe, bus.Observations{Mailbox: s.mailbox, Seen: seen})
		must.Pass(s.rig.t, err)
	}
}

func (s *simulation) box() projections.Mailbox { return s.rig.box(s.mailbox) }

func (s *simulation) recordSession(state bus.Activity) {
	session := bus.Session{Harness: "codex", ID: s.mailbox, Door: bus.RelayDoor, Steers: true, State: state}
	if s.harness.hosted {
		session.Door = bus.RuntimeDoor
	}
	if state.Live() {
		session.Process = bus.Process{PID: s.pid, Start: uint64(s.starts)}
	}
	_, err := command(s, recordSession, bus.Sighting{Mailbox: s.mailbox, Session: session})
	must.Pass(s.rig.t, err)
}

func (s *simulation) newObserver() {
	s.observer = sessions.Observer{Fetching: func() bool { return delivery.Fetching(s.box()) }}
}

// follow reports what the harness has said since the last time, and whether there was anything.
func (s *simulation) follow() bool {
	h, before := s.harness, s.read
	var seen []bus.Observation
	for ; s.read < len(h.events); s.read++ {
		event := h.events[s.read]
		o, bears := s.observer.Observe(event)
		if !bears {
			continue
		}
		if !h.hosted {
			o.Cursor = &bus.Place{SessionID: s.mailbox, Offset: event.Cursor}
		} else if o.Kind == bus.SawTurnBegin {
			s.report(seen...)
			if seen = nil; s.box().Turn != nil {
				o.Turn = &bus.Turn{ID: s.box().Turn.ID, Resumed: true}
			}
		}
		seen = append(seen, o)
	}
	s.report(seen...)
	if state := map[bool]bus.Activity{true: bus.SessionIdle, false: bus.SessionBusy}[h.turn == nil]; !h.hosted && h.alive && state != s.state {
		s.recordSession(state)
		s.state = state
		return true
	}
	return s.read > before
}

// quiet reports a terminal that is idle and responsive, if the machine waits for that.
func (s *simulation) quiet() bool {
	h := s.harness
	if h.hosted || !h.running() || h.turn != nil || len(h.queue) > 0 {
		return false
	}
	if s.follow(); !delivery.Unsettled(s.box()) {
		return false
	}
	s.clock.advance(4 * time.Second)
	s.report(s.observer.Quiet(s.clock.now().Add(-3 * time.Second)))
	return true
}

// doorFault is what goes wrong with an attempt.
type doorFault int

const (
	noFault doorFault = iota
	failsBefore
	diesBefore
	diesAfter
	crashesAfter
)

// perform does what the machine asks for, and reports whether it asked for anything.
func (s *simulation) perform(fault doorFault) bool {
	var events []bus.Event
	var submission sessions.Submission
	effects := ask(s.rig, func(v *projections.View) (effects delivery.Effects) {
		events, effects = delivery.Step(delivery.World{View: v, Now: s.clock.now(), Claimed: func(string) bool { return false }}, s.mailbox, bus.Observation{Kind: bus.SawTime})
		if effects.Attempt != nil {
			b, _ := v.Mailbox(s.mailbox)
			submission = sessions.Load(v, b, *effects.Attempt)
		}
		return effects
	})
	switch s.wake = effects.Wake; {
	case len(events) > 0:
		s.report(bus.Observation{Kind: bus.SawTime})
	case effects.Attempt != nil:
		s.submit(submission, fault)
	case effects.Interrupt != "":
		s.harness.interrupt()
		s.follow()
	case effects.Start:
		s.start()
	default:
		return false
	}
	return true
}

func (s *simulation) submit(sub sessions.Submission, fault doorFault) {
	h := s.harness
	s.follow()
	busy := h.turn != nil || len(h.queue) > 0
	if h.hosted && (sub.Attempt.Mode == bus.Queue && !busy || sub.Attempt.Mode == bus.AfterTurn && busy) || !ask(s.rig, sub.Current) {
		s.report(sub.Saw(bus.SawDeclined, ""))
		return
	}
	in := simInput{attempt: sub.Attempt.ID, text: sub.Text(envelope.Tools, s.clock.now()), repeats: len(sub.Repeats)}
	in.ids = slices.Concat(sub.Attempt.Repeats, sub.Attempt.Deliveries)
	_, in.private = sub.Typed()
	if fault == noFault || fault >= diesAfter {
		h.queue = append(h.queue, in)
	}
	switch fault {
	case noFault:
		s.report(bus.Observation{Kind: bus.SawAccepted, Attempt: in.attempt, Outcome: map[bool]bus.Outcome{true: bus.Steered, false: bus.Started}[busy]})
	case failsBefore:
		s.report(sub.Saw(bus.SawFailed, "the door failed"))
	case crashesAfter:
		h.take()
		panic(errCrash)
	default:
		s.report(sub.Saw(bus.SawDoubt, "the door died"))
		if h.hosted {
			h.take()
			s.endProcess(bus.EndCrashed, false)
		}
	}
}

// start starts a hosted harness, or has its user open a terminal again.
func (s *simulation) start() {
	h := s.harness
	if h.hosted {
		sought := ask(s.rig, func(v *projections.View) delivery.Sought {
			b, _ := v.Mailbox(s.mailbox)
			sought, _ := delivery.Seek(v, b)
			return sought
		})
		search := bus.Search{Synced: true}
		for _, in := range h.conversation {
			search.Found = append(search.Found, slices.DeleteFunc(slices.Clone(in.ids), func(id string) bool { return !sought.IDs[id] })...)
		}
		s.report(bus.Observation{Kind: bus.SawSearch, Search: &search})
	}
	s.starts++
	s.newObserver()
	s.recordSession(bus.SessionIdle)
	h.alive, s.state = true, bus.SessionIdle
}

// endProcess ends the harness, and reports that.
func (s *simulation) endProcess(how bus.SessionEnding, forgets bool) {
	s.follow()
	s.harness.kill(forgets && s.harness.hosted)
	if s.harness.hosted {
		s.recordSession(bus.SessionStopped)
	} else {
		s.recordSession(bus.SessionGone)
		how = bus.EndClosed
	}
	s.report(bus.Observation{Kind: bus.SawEnd, Ending: how, Reason: "it ended"})
}

// restart is a new daemon, which has only the log.
func (s *simulation) restart(forgets bool) {
	h := s.harness
	s.rig.log.keep = -1
	s.newObserver()
	s.report(bus.Observation{Kind: bus.SawRestart})
	b := s.box()
	switch {
	case h.hosted:
		s.read = len(h.events)
		h.kill(forgets)
		s.recordSession(bus.SessionStopped)
		s.report(bus.Observation{Kind: bus.SawEnd, Ending: bus.EndSuspended, Reason: "the daemon was restarted"})
	case !h.alive:
		s.read = int(b.Session.Offset)
		s.endProcess(bus.EndClosed, false)
	default:
		s.read, s.state = int(b.Session.Offset), b.Session.State
	}
}

// fetch has the model read its inbox. The harness may cut the result, or a subagent may be the reader.
func (s *simulation) fetch(cut, bySubagent bool) bool {
	if !s.harness.acting() {
		return false
	}
	var ids []string
	for _, m := range s.mail {
		ids = append(ids, m.id)
	}
	s.follow()
	taken, _ := command(s, fetch, bus.Fetch{Mailbox: s.mailbox, IDs: slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, "m-") })})
	if len(taken.IDs) == 0 || bySubagent {
		return len(taken.IDs) > 0
	}
	text := ask(s.rig, func(v *projections.View) string {
		b, _ := v.Mailbox(s.mailbox)
		return sessions.Load(v, b, bus.Attempt{Deliveries: taken.IDs}).Text(envelope.Tools, s.clock.now())
	})
	if cut {
		text = text[:strings.LastIndex(text, "<mail ")+40]
	}
	s.harness.showResult(text)
	return true
}

func (s *simulation) stamp(event harness.Event) harness.Event {
	event.At = s.clock.now()
	return event
}
