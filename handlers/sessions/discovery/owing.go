package discovery

import (
	"maps"
	"slices"

	"supercode/bus"
	"supercode/projections"
)

// owing is the mail of one mailbox whose fate is written in its session's transcript.
type owing struct {
	box projections.Mailbox
	// handed was accepted through one of our doors, and asks were delivered through one and await an answer.
	handed, asks []projections.Mail
	// doubtful is true if other mail may be there too: stored with no receipt to show for an attempt, or held by the session.
	doubtful bool
}

func (o owing) isEmpty() bool { return len(o.handed)+len(o.asks) == 0 && !o.doubtful }

func isOutside(door bus.Door) bool { return door == bus.RelayDoor || door == bus.AppServerDoor }

func owedBy(v *projections.View, b projections.Mailbox) owing {
	o := owing{box: b}
	if left := v.Handed(b.ID); left > 0 {
		for m := range v.Each(projections.Unread(b.ID)) {
			if m.State != bus.Handed {
				continue
			}
			if isOutside(m.Last().Door) {
				o.handed = append(o.handed, m)
			}
			if left--; left == 0 {
				break
			}
		}
	}
	for m := range v.Each(projections.Asked(b.ID)) {
		if m.Turn != "" && isOutside(m.Last().Door) {
			o.asks = append(o.asks, m)
		}
	}
	return o
}

func (f *follower) owed() (owing, error) {
	f.mu.Lock()
	tried := slices.Collect(maps.Keys(f.tried))
	f.mu.Unlock()
	return projections.Query(f.Store, func(v *projections.View) (owing, error) {
		b, _ := v.Mailbox(f.id)
		o := owedBy(v, b)
		for _, id := range tried {
			if m, _ := v.Mail(id); !m.State.Unread() && m.State != bus.Held {
				f.mu.Lock()
				delete(f.tried, id)
				f.mu.Unlock()
			} else if m.ToMailbox == b.ID {
				o.doubtful = true
			}
		}
		if !isOutside(b.Session.Door) {
			return o, nil
		}
		for seq := range v.IDs(projections.Unread(b.ID), 0) {
			o.doubtful = o.doubtful || seq <= f.inherited
			break
		}
		for m := range v.Each(projections.Held(b.ID)) {
			if o.doubtful = o.doubtful || m.Last().Guard == bus.RecipientGuard; o.doubtful {
				break
			}
		}
		return o, nil
	})
}

// noteTried notes that a message may be in a transcript from now on.
func (p *Presence) noteTried(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tried[id] = true
}
