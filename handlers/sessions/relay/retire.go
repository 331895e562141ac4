package relay

import (
	"cmp"
	"time"

	"supercode/bus"
	"supercode/handlers/harness/claude/peer"
	"supercode/projections"
)

// need is what would be missed if a relay ended, least first.
type need int

const (
	needsNothing need = iota
	needsReply        // a session may yet answer at its address
	needsAnswer       // and somebody waits for that
	needsNotice       // a session holds its mail, and will tell only this relay what becomes of it
)

// need looks at r's mail. The caller holds mu.
func (r *relay) need(v *projections.View) (most need) {
	for _, s := range r.sends {
		if !s.reachable(v) {
			continue
		}
		switch m := s.last(v); {
		case m.State == bus.Held:
			return needsNotice
		case m.State != bus.Handed && m.State != bus.Delivered || m.Kind == bus.Notice:
		case m.Ask:
			most = max(most, needsAnswer)
		default:
			most = max(most, needsReply)
		}
	}
	return most
}

// unheard gives the time until which a notice may still follow r's last send. The caller holds mu.
func (r *relay) unheard(v *projections.View) (until time.Time) {
	for _, s := range r.sends {
		if s.last(v).State == bus.Handed {
			until = s.at.Add(peer.NoticeDelay)
		}
	}
	return until
}

// evict retires the relay that is needed least, and among those the one unused
// for longest. If that must wait, it gives the time to ask again. The caller holds mu.
func (d *Door) evict(now time.Time) (next time.Time) {
	var least *relay
	var leastNeed need
	inUse := false
	_ = d.look(func(v *projections.View) { // if the store fails, the daemon is ending
		for _, r := range d.relays {
			n, until := r.need(v), r.unheard(v)
			switch {
			case r.users > 0:
				inUse = inUse || n < needsNotice
			case until.After(now):
				next = earlier(next, until)
			case least == nil || cmp.Or(cmp.Compare(n, leastNeed), r.used.Compare(least.used)) < 0:
				least, leastNeed = r, n
			}
		}
	})
	// A hold's relay goes only if no other will be free in a moment.
	if least == nil || leastNeed == needsNotice && (inUse || !next.IsZero()) {
		return next
	}
	d.retire(least)
	return time.Time{}
}

// retireIdle retires the relays whose time is up, and gives the time of the next.
func (d *Door) retireIdle(now time.Time) (next time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = d.look(func(v *projections.View) { // if the store fails, the daemon is ending
		for _, r := range d.relays {
			if r.users > 0 {
				continue
			}
			end := r.used.Add(max(d.IdleTimeout, peer.NoticeDelay))
			if !end.After(now) {
				switch r.need(v) {
				case needsNotice:
					continue
				case needsReply, needsAnswer:
					end = r.used.Add(unansweredFactor * d.IdleTimeout)
				case needsNothing:
				}
			}
			if end.After(now) {
				next = earlier(next, end)
			} else {
				d.retire(r)
			}
		}
	})
	return next
}
