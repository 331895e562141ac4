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

var errUnanswered = errors.New("the machine did not answer")

// sender is the goroutine that gives one machine what it is owed. A frame's loss needs no
// record: whatever was not acknowledged is still owed, and is read from the projections again.
type sender struct {
	*peer
	on     uint64                     // the connection that the rest is about
	roster *[]seat                    // the last that it took
	shown  map[bus.Party]bus.Presence // nil until it has taken the whole
	wait   time.Duration              // for the Ack of a batch
}

func (s *sender) run() {
	for s.ctx.Err() == nil {
		if on := s.connection.Load(); on != s.on {
			s.on, s.roster, s.shown, s.wait = on, nil, nil, batchWait
		}
		sent, err := s.step()
		var pause time.Duration
		switch {
		case sent && err == nil, errors.Is(err, errUnanswered):
			continue
		case err != nil && s.ctx.Err() == nil:
			slog.Warn("a link could not be served", "machine", s.machine, "error", err)
			pause = rerecord
		}
		service.Sleep(s.ctx, s.cued, pause)
	}
}

// step sends one frame, if one is owed.
func (s *sender) step() (sent bool, err error) {
	if s.on == 0 {
		return false, nil
	}
	if roster := s.network.roster.Load(); s.isHub() && roster != s.roster {
		return true, s.sendRoster(roster)
	}
	var batch bus.Batch
	shown, unseen := s.shown, s.unseen.Swap(false) || s.shown == nil
	batch.Items, err = projections.Query(s.store, func(v *projections.View) ([]bus.Item, error) {
		if unseen {
			if link, _ := v.Link(s.machine); link.State == bus.Up {
				shown = s.compare(&batch, v.Presence(link))
			}
		}
		return v.Outbox(s.machine), nil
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
		if now[p.Party] = p; s.shown[p.Party] != p {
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

func (s *sender) sendRoster(roster *[]seat) error {
	f := frame{ID: bus.RandomHex(6), Roster: *roster}
	wait := batchWait
	if s.roster == nil {
		wait = rosterWait
	}
	for ; ; wait = min(2*wait, maxWait) {
		_, err := s.exchange(f, wait)
		if err == nil {
			if err = s.greet(s.machine, s.on); err == nil {
				s.roster = roster
			}
		}
		if !errors.Is(err, errUnanswered) || s.connection.Load() != s.on {
			return err
		}
	}
}

// sendBatch gives each attempt an id of its own, since only the last one's answer says what the machine has now.
func (s *sender) sendBatch(batch bus.Batch) error {
	ack, err := s.exchange(frame{ID: bus.RandomHex(6), Batch: &batch}, s.wait)
	if err != nil {
		s.wait = min(2*s.wait, maxWait)
		return err
	}
	departure, letters := bus.Departure{Machine: s.machine, Landings: ack.Landings}, []string{}
	for _, item := range batch.Items {
		if item.Letter != nil {
			letters = append(letters, item.Letter.ID)
		} else {
			departure.Through = item.Receipt.Far
		}
	}
	if !slices.EqualFunc(letters, ack.Landings, func(id string, landing bus.Landing) bool { return landing.ID == id }) {
		return errors.New("its answer is not about the mail that it was sent")
	}
	if len(batch.Items) > 0 {
		_, err = client.Call(s.ctx, s.client, bus.RecordDeparture, departure)
	}
	return err
}

// exchange sends a frame and waits for its Ack, but not past the end of the connection.
func (s *sender) exchange(f frame, wait time.Duration) (frame, error) {
	if err := s.send(f); err != nil {
		return f, err
	}
	expired := time.After(wait)
	for s.connection.Load() == s.on {
		select {
		case ack := <-s.acks:
			if ack.Ack == f.ID {
				return ack, nil
			}
		case <-s.cued:
		case <-expired:
			return f, errUnanswered
		case <-s.ctx.Done():
			return f, s.ctx.Err()
		}
	}
	return f, errUnanswered
}
