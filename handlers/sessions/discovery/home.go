package discovery

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/sessions/launch"
	"supercode/projections"
)

const (
	// surveyLimit bounds one look at a home, which a caller may be waiting for.
	surveyLimit = 3 * time.Second
	// longestPause bounds the growing pause between looks that fail.
	longestPause = 10 * time.Minute
)

// homeWatcher is one harness home under watch.
type homeWatcher struct {
	presence *Presence
	home     bus.HarnessHome
	survey   harness.Survey
	// cued is for its sessions, configured for their freedom, and launched for its launch records.
	cued, configured, launched chan struct{}

	looking sync.Mutex
	// reported is the sessions of the last look; it is nil before the first.
	reported map[string]bus.Process
	freedoms freedoms
	// records is when each launch record that has been read was written; it is nil before the first look.
	records map[string]time.Time
}

func newHomeWatcher(p *Presence, home bus.HarnessHome, finder harness.SessionFinder) *homeWatcher {
	s := &homeWatcher{
		presence: p, home: home, freedoms: freedoms{},
		cued: make(chan struct{}, 1), configured: make(chan struct{}, 1), launched: make(chan struct{}, 1),
	}
	s.survey = finder.Survey(home.Dir, func() { service.Signal(s.cued) })
	return s
}

func (s *homeWatcher) run() {
	var again <-chan time.Time
	for pause := retryAfter; ; {
		var err error
		select {
		case <-s.presence.ctx.Done():
			s.looking.Lock()
			defer s.looking.Unlock()
			s.survey.Close()
			return
		case <-s.cued:
			if err = s.look(); err == nil {
				pause = retryAfter
			}
		case <-s.configured:
			s.looking.Lock()
			err = s.watchFreedoms()
			s.looking.Unlock()
		case <-s.launched:
			s.looking.Lock()
			err = s.readLaunches()
			s.looking.Unlock()
		case <-again:
			service.Signal(s.cued)
			service.Signal(s.launched)
		}
		if err != nil {
			s.presence.warn("a harness home could not be surveyed", s.home.Dir, err)
			again, pause = time.After(pause), min(2*pause, longestPause)
		}
	}
}

// look records the sessions that are live now, and the end of those that no longer are.
func (s *homeWatcher) look() error {
	s.looking.Lock()
	defer s.looking.Unlock()
	if s.presence.ctx.Err() != nil {
		return s.presence.ctx.Err()
	}
	err := errors.Join(s.presence.files.Watch(s.cued, s.survey.Paths()...), s.compare(), s.watchFreedoms())
	if s.records == nil {
		err = errors.Join(err, s.presence.files.Watch(s.launched, launch.Dir(s.home.Dir)), s.readLaunches())
	}
	return err
}

// watchFreedoms asks for a look if a terminal's freedom has changed. That costs far less than a look, and a transcript grows often.
func (s *homeWatcher) watchFreedoms() error {
	err := s.presence.files.Watch(s.configured, s.freedoms.paths()...)
	if s.freedoms.changed() {
		service.Signal(s.cued)
	}
	return err
}

func (s *homeWatcher) compare() error {
	ctx, cancel := context.WithTimeout(s.presence.ctx, surveyLimit)
	defer cancel()
	found, err := s.survey.Sessions(ctx)
	if err == nil && s.reported == nil {
		s.reported, err = projections.Query(s.presence.Store, s.recorded)
	}
	if err != nil {
		return err
	}
	// Two processes can have one session open. The later one is where its user is.
	slices.SortStableFunc(found, func(a, b harness.Sighting) int { return cmp.Compare(b.Process.Start, a.Process.Start) })
	live := map[string]bool{}
	for _, sighting := range found {
		if !live[sighting.ID] {
			live[sighting.ID] = true
			if err := s.report(sighting); err != nil {
				return err
			}
		}
	}
	maps.DeleteFunc(s.freedoms, func(id string, _ *terminalFreedom) bool { return !live[id] })
	for id := range s.reported {
		if live[id] {
			continue
		}
		if err := s.presence.depart(s.home.Harness, id, func(bus.Session) bool { return true }); err != nil {
			return err
		}
		delete(s.reported, id)
	}
	return nil
}

// recorded gives the sessions that an earlier daemon's survey of this home left live.
func (s *homeWatcher) recorded(v *projections.View) (map[string]bus.Process, error) {
	sessions := map[string]bus.Process{}
	for _, b := range v.Mailboxes() {
		if was := b.Session; b.Outside() && was.Door != bus.InboxDoor && was.Harness == s.home.Harness && was.Home == s.home.Dir {
			sessions[was.ID] = bus.Process{}
		}
	}
	return sessions, nil
}

// report records a live session, unless the log has it like that or it is the daemon's own.
func (s *homeWatcher) report(sighting harness.Sighting) error {
	session := sighting.Session
	if s.reported[session.ID] != session.Process {
		lineage := proc.Lineage(session.Process)
		if own, err := s.presence.isOwn(session, lineage); own || err != nil {
			return err
		}
		// The record comes first, so that a launched session is never seen under another name.
		if err := s.readLaunch(session.ID, lineage); err != nil {
			return err
		}
	}
	h, _ := s.presence.FindHarness(session.Harness) // it has given the survey
	sighting.Session = s.freedoms.judge(h, session)
	cmd, err := projections.Look(s.presence.Store, func(v *projections.View) *bus.Sighting { return sight(v, sighting) })
	if err == nil && cmd != nil {
		err = record(s.presence, bus.RecordSession, *cmd)
	}
	if err == nil {
		s.reported[session.ID] = session.Process
	}
	return err
}

// sight gives the command that records a sighting, or nil if it is no news.
func sight(v *projections.View, sighting harness.Sighting) *bus.Sighting {
	cmd := &bus.Sighting{Session: sighting.Session}
	b, _ := v.BySession(sighting.Harness, sighting.ID)
	was := b.Session
	was.Offset, was.Since = 0, time.Time{}
	if was == sighting.Session {
		return nil
	}
	if was.ID == sighting.ID && was.Transcript != "" {
		return cmd
	}
	if left, found := v.BySession(sighting.Harness, sighting.Replaces); found && was.ID != sighting.ID && left.Outside() && left.Session.ID == sighting.Replaces {
		cmd.Mailbox = left.ID
	} else if _, continued := v.ByProcess(sighting.Process.PID); !continued {
		// No mail has been handed to a session that is new to us, so its past need never be read.
		cmd.Session.Offset = harness.TranscriptEnd(sighting.Transcript)
	}
	return cmd
}

// isOwn reports whether this home's daemon started the session's process: a runtime,
// registered yet or not, a relay or a summarizer. What a runtime starts is not.
func (p *Presence) isOwn(session bus.Session, lineage []bus.Process) (bool, error) {
	daemon := slices.IndexFunc(lineage, func(above bus.Process) bool { return above.PID == os.Getpid() })
	top := daemon - 1
	// A keeper's parent may have been an earlier daemon.
	if keeper := slices.IndexFunc(lineage, func(above bus.Process) bool { return proc.IsKeeper(above, p.Home) }); keeper >= 0 {
		top = keeper
	}
	if top < 0 {
		return len(lineage) == 0, nil // one that has ended could have been anything
	}
	return projections.Query(p.Store, func(v *projections.View) (bool, error) {
		b, hosted := v.ByProcess(lineage[top].PID)
		if !hosted || !b.Running() || b.Session.ID == session.ID {
			return true, nil
		}
		return b.Session.Process == session.Process, nil
	})
}

// depart records the end of a session that is live in the log, if it is still the one that ended.
func (p *Presence) depart(harnessName, id string, ended func(bus.Session) bool) error {
	b, err := projections.Query(p.Store, func(v *projections.View) (projections.Mailbox, error) {
		b, _ := v.BySession(harnessName, id)
		return b, nil
	})
	if err != nil || !b.Outside() || b.Session.ID != id || !ended(b.Session) {
		return err
	}
	b.Session.State, b.Session.Reason, b.Session.Offset = bus.SessionGone, "", 0
	return record(p, bus.RecordSession, bus.Sighting{Session: b.Session})
}
