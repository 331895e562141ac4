package queries

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/handlers/authority"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// idleSettling lets a burst of events pass, since each look costs all the agents.
const idleSettling = 20 * time.Millisecond

func (w waiter) awaitIdle(ctx context.Context, caller bus.Caller, q bus.IdleQuery) (bus.IdleReport, error) {
	named, err := projections.Query(w.store, func(v *projections.View) ([]string, error) { return resolveAwaited(v, caller, q.Names) })
	if err != nil {
		return bus.IdleReport{}, err
	}
	cued, stop := w.cues.Watch(service.AnyMailbox)
	defer stop()
	waiting := ctx
	if q.Timeout > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, time.Duration(q.Timeout))
		defer cancel()
	}
	for {
		var report bus.IdleReport
		over, err := projections.Look(w.store, func(v *projections.View) (over bool) {
			report, over = lookAtAwaited(v, caller, named)
			return over
		})
		if err != nil || over || waiting.Err() != nil || q.Waiter != "" && !w.listening(q.Waiter) {
			return report, cmp.Or(err, ctx.Err())
		}
		service.Sleep(waiting, cued, 0)
		service.Sleep(waiting, nil, idleSettling)
	}
}

// resolveAwaited gives mailboxes, so that a wait outlasts a rename or a deletion.
func resolveAwaited(v *projections.View, caller bus.Caller, names []string) (named []string, _ error) {
	own, inSession := v.SessionOf(caller)
	for _, name := range names {
		b, err := v.Resolve(name)
		if err != nil {
			return nil, err
		}
		if inSession && slices.ContainsFunc(v.Lineage(own), func(above projections.Mailbox) bool { return above.ID == b.ID }) {
			return nil, bus.Errorf(bus.Invalid, "a wait for %s would be one for yourself, and never end; with no name, it is for your workers", b.Name())
		}
		if err := authority.May(v, authority.Of(v, caller), authority.Observe, authority.Target{Mailbox: b}); err != nil {
			return nil, err
		}
		named = append(named, b.ID)
	}
	return named, nil
}

// awaited gives the named mailboxes with their workers, or else all that the caller may wait for.
func awaited(v *projections.View, caller bus.Caller, named []string) (boxes []projections.Mailbox) {
	for _, id := range named {
		b, _ := v.Mailbox(id)
		boxes = append(append(boxes, b), v.Descendants(b.ID)...)
	}
	if named != nil {
		return boxes
	}
	who := authority.Of(v, caller)
	own, _ := v.SessionOf(caller)
	return slices.DeleteFunc(v.Mailboxes(), func(b projections.Mailbox) bool {
		// What a person does in their own terminal is no work that they have handed over.
		ownWork := b.Outside() && !b.Followed() && v.Count(projections.Unread(b.ID))+v.Count(projections.Asked(b.ID))+v.Count(projections.Asking(b.ID)) == 0
		return b.Plain() || ownWork || b.ID == own.ID || authority.May(v, who, authority.Observe, authority.Target{Mailbox: b}) != nil
	})
}

func lookAtAwaited(v *projections.View, caller bus.Caller, named []string) (report bus.IdleReport, over bool) {
	boxes := awaited(v, caller, named)
	slices.SortFunc(boxes, func(a, b projections.Mailbox) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a.Name()), strings.ToLower(b.Name())), cmp.Compare(a.ID, b.ID))
	})
	report.Agents = []bus.Peer{}
	blocked := false
	for _, b := range slices.CompactFunc(boxes, func(a, b projections.Mailbox) bool { return a.ID == b.ID }) {
		if b.Deleted {
			continue
		}
		load := delivery.WorkloadOf(v, b)
		report.Agents = append(report.Agents, v.Peer(b))
		if load.Working {
			report.Working = append(report.Working, b.Name())
		}
		report.NeedsOwner, blocked = append(report.NeedsOwner, load.NeedsOwner...), blocked || load.Blocked
	}
	slices.SortFunc(report.NeedsOwner, func(a, b bus.Problem) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID)) })
	report.NeedsOwner = ownProblems(v, caller, slices.Compact(report.NeedsOwner))
	return report, blocked || len(report.Working) == 0
}
