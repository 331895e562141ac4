package link

import (
	"errors"
	"log/slog"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/projections"
)

// The first waits for an Ack, which double up to maxWait. A connection's first
// roster is often lost, since it can leave before the leaf's subscription has arrived.
const (
	rosterWait = 20 * time.Millisecond
	batchWait  = 2 * time.Second
	maxWait    = 2 * time.Minute
)

var (
	errUnanswered = errors.New("the machine did not answer")
	errOffTopic   = errors.New("its answer is not about the mail that it was sent")
)

// sender is the goroutine that gives one machine what it is owed. A frame's loss needs no
// record: whatever was not acknowledged is still owed, and is read from the projections again.
type sender struct {
	peer *peer
	hub  *network // nil unless this machine is the hub

	on        uint64                     // the connection that the rest is about
	roster    *[]rosterEntry             // the last that it took
	listed    bool                       // unaudited has been filled
	unaudited []string                   // the mail whose state has yet to be compared with the machine's
	shown     map[bus.Party]bus.Presence // nil until it has taken the whole
	wait      time.Duration              // for the Ack of a batch
}

func (s *sender) run() {
	for s.peer.ctx.Err() == nil {
		if on := s.peer.connection.Load(); on != s.on {
			*s = sender{peer: s.peer, hub: s.hub, on: on, wait: batchWait}
		}
		sent, err := s.step()
		var pause time.Duration
		switch {
		case sent && err == nil, errors.Is(err, errUnanswered):
			continue
		case err != nil && s.peer.ctx.Err() == nil:
			slog.Warn("a link could not be served", "machine", s.peer.machine, "error", err)
			pause = rerecord
		}
		service.Sleep(s.peer.ctx, s.peer.cued, pause)
	}
}

// step sends one frame, if one is owed.
func (s *sender) step() (sent bool, err error) {
	if s.on == 0 {
		return false, nil
	}
	if s.hub != nil {
		if roster := s.hub.roster.Load(); roster != s.roster {
			return true, s.sendRoster(roster)
		}
	}
	// The audit comes first, so that mail which must be sent again keeps its place before newer mail.
	if !s.listed {
		s.unaudited, err = projections.Look(s.peer.store, func(v *projections.View) []string { return v.Unsettled(s.peer.machine) })
		s.listed = err == nil
		return true, err
	}
	if len(s.unaudited) > 0 {
		return true, s.audit()
	}
	var batch bus.Batch
	shown, unseen := s.shown, s.peer.unseen.Swap(false) || s.shown == nil
	batch.Items, err = projections.Query(s.peer.store, func(v *projections.View) ([]bus.Item, error) {
		if unseen {
			if link, _ := v.Link(s.peer.machine); link.State == bus.Up {
				shown = s.compare(&batch, v.Presence(link))
			}
		}
		return v.Outbox(s.peer.machine), nil
	})
	if sent = len(batch.Items)+len(batch.Seen)+len(batch.Gone) > 0 || batch.Whole; err == nil && sent {
		err = s.sendBatch(batch)
	}
	if err != nil {
		// The batch may have been stored all the same.
		shown = nil
	}
	s.shown = shown
	return sent, err
}

// compare puts in batch how presence differs from what the machine was last shown.
func (s *sender) compare(batch *bus.Batch, presence []bus.Presence) map[bus.Party]bus.Presence {
	now := map[bus.Party]bus.Presence{}
	for _, p := range presence {
		now[p.Party] = p
		if s.shown[p.Party] != p {
			batch.Seen = append(batch.Seen, p)
		}
	}
	for party := range s.shown {
		if _, stays := now[party]; !stays {
			batch.Gone = append(batch.Gone, party)
		}
	}
	batch.Whole = s.shown == nil
	return now
}

func (s *sender) sendRoster(roster *[]rosterEntry) error {
	f := frame{ID: bus.RandomHex(6), Roster: *roster}
	wait := batchWait
	if s.roster == nil {
		wait = rosterWait
	}
	for ; ; wait = min(2*wait, maxWait) {
		_, err := s.exchange(f, wait)
		if err == nil {
			if err = s.hub.greet(s.peer.machine, s.on); err == nil {
				s.roster = roster
			}
		}
		if !errors.Is(err, errUnanswered) || s.peer.connection.Load() != s.on {
			return err
		}
	}
}

// audit compares the next page of unsettled mail with what the machine has.
func (s *sender) audit() error {
	page := s.unaudited[:min(len(s.unaudited), projections.MaxItems)]
	ack, err := s.request(frame{Batch: &bus.Batch{}, Check: page})
	switch {
	case err != nil:
		return err
	case ack.Audit == nil: // its release makes no audits
		s.unaudited = nil
		return nil
	case ack.Audit.Checked < 1 || ack.Audit.Checked > len(page):
		return errOffTopic
	}
	if _, err := client.Call(s.peer.ctx, s.peer.client, bus.RecordAudit, bus.Audited{Machine: s.peer.machine, Audit: *ack.Audit}); err != nil {
		return err
	}
	s.unaudited = s.unaudited[ack.Audit.Checked:]
	return nil
}

func (s *sender) sendBatch(batch bus.Batch) error {
	numbered := batch
	numbered.Items = s.peer.numbered(batch.Items)
	ack, err := s.request(frame{Batch: &numbered})
	if err != nil {
		return err
	}
	departure, letters := bus.Departure{Machine: s.peer.machine, Landings: ack.Landings}, []string{}
	for _, item := range batch.Items {
		if item.Letter != nil {
			letters = append(letters, item.Letter.ID)
		} else {
			departure.Through = item.Receipt.Far
		}
	}
	if !slices.EqualFunc(letters, ack.Landings, func(id string, landing bus.Landing) bool { return landing.ID == id }) {
		return errOffTopic
	}
	if len(batch.Items) > 0 {
		_, err = client.Call(s.peer.ctx, s.peer.client, bus.RecordDeparture, departure)
	}
	return err
}

// request is exchange with a wait that doubles after each silence, and follows the link's speed again after an answer.
// Each attempt has an id of its own, since only the last one's answer says what the machine has now.
func (s *sender) request(f frame) (frame, error) {
	f.ID = bus.RandomHex(6)
	began := time.Now()
	ack, err := s.exchange(f, s.wait)
	if err == nil {
		s.wait = min(max(batchWait, 2*time.Since(began)), maxWait)
	} else {
		s.wait = min(2*s.wait, maxWait)
	}
	return ack, err
}

// exchange sends a frame and waits for its Ack, but not past the end of the connection.
func (s *sender) exchange(f frame, wait time.Duration) (frame, error) {
	if err := s.peer.send(f); err != nil {
		return f, err
	}
	expired := time.After(wait)
	for s.peer.connection.Load() == s.on {
		select {
		case ack := <-s.peer.acks:
			if ack.Ack == f.ID {
				return ack, nil
			}
		case <-s.peer.cued:
		case <-expired:
			return f, errUnanswered
		case <-s.peer.ctx.Done():
			return f, s.peer.ctx.Err()
		}
	}
	return f, errUnanswered
}
