package mailer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/projections"
)

const defaultLimit = 50

// offer is a page, and whether mail was passed over that may yet come back.
type offer struct {
	page    bus.Page
	claimed bool
}

// read lends the caller its unread mail, waiting for some if it asks to.
func (m *Mailer) read(ctx context.Context, caller bus.Caller, q bus.Read) (bus.Page, error) {
	if q.Limit < 0 {
		return bus.Page{}, bus.Errorf(bus.Invalid, "the limit cannot be negative")
	}
	var expired <-chan time.Time
	if q.Timeout > 0 {
		expired = time.After(time.Duration(q.Timeout))
	}
	for {
		id, err := m.acting(caller, q.As)
		if err != nil {
			return bus.Page{}, err
		}
		cued, stop := m.cues.Watch(id)
		o, err := inTurn(ctx, m, id, func(b *mailbox) (offer, error) { return b.lend(caller, q) })
		// A reader that has gone is waiting for nothing.
		over := err != nil || len(o.page.Messages) > 0 || !q.Wait || q.Reader != "" && !m.listening(q.Reader)
		if !over {
			var recheck <-chan time.Time
			if o.claimed {
				recheck = time.After(claimRecheck)
			}
			select {
			case <-cued:
			case <-recheck:
			case <-expired:
				over = true
			case <-ctx.Done():
				over, err = true, ctx.Err()
			}
		}
		if stop(); over {
			return o.page, err
		}
	}
}

func (m *Mailer) acting(caller bus.Caller, as string) (string, error) {
	return projections.Query(m.store, func(v *projections.View) (string, error) {
		b, err := v.Acting(caller, as)
		return b.ID, err
	})
}

func (b *mailbox) lend(caller bus.Caller, q bus.Read) (offer, error) {
	b.claimed = false
	b.reclaim()
	return projections.Query(b.store, func(v *projections.View) (offer, error) {
		list := projections.Unread(b.id)
		if q.All {
			list = projections.Received(b.id)
		}
		// A peek takes nothing from anybody, so it shows everything.
		skip := func(m projections.Mail) bool {
			return q.Reader != "" && !q.All && (m.State != bus.Stored || b.lent[m.ID] != q.Reader && b.isClaimed(m))
		}
		budget := min(cmp.Or(q.Budget, bus.PageBytes), bus.PageBytes)
		page := v.Page(v.IDs(list, q.After), cmp.Or(q.Limit, defaultLimit), budget, skip)
		if page.Next != 0 {
			page.Remaining = v.CountAfter(list, page.Next)
		}
		for i, m := range page.Messages {
			if _, lent := b.lent[m.ID]; q.Reader != "" && m.State == bus.Stored && !lent {
				b.lent[m.ID] = q.Reader
			}
			v.Withhold(caller, &page.Messages[i])
		}
		return offer{page, b.claimed}, nil
	})
}

// withdraw cancels each message on its mailbox's goroutine, so that none is being handed over meanwhile.
func (m *Mailer) withdraw(ctx context.Context, caller bus.Caller, q bus.Selection) (bus.Changed, error) {
	changed := bus.Changed{IDs: []string{}}
	by, err := m.acting(caller, q.As)
	if err != nil {
		return changed, err
	}
	mail, err := projections.Query(m.store, func(v *projections.View) (map[string][]string, error) {
		byMailbox := map[string][]string{}
		for _, id := range q.IDs {
			found, err := v.FindMail(id)
			if err != nil {
				return nil, err
			}
			byMailbox[found.ToMailbox] = append(byMailbox[found.ToMailbox], found.ID)
		}
		return byMailbox, nil
	})
	if err != nil {
		return changed, err
	}
	for id, ids := range mail {
		done, err := inTurn(ctx, m, id, func(b *mailbox) (bus.Changed, error) {
			b.reclaim()
			if i := slices.IndexFunc(ids, func(id string) bool { return b.lent[id] != "" }); i >= 0 {
				return bus.Changed{}, bus.Errorf(bus.Invalid, "%s cannot be withdrawn: its recipient is reading it", ids[i])
			}
			return client.Call(ctx, m.client, bus.RecordCancel, bus.Withdrawal{IDs: ids, By: by})
		})
		if err != nil && len(changed.IDs) > 0 {
			err = bus.Errorf(bus.CodeOf(err), "%v; these were cancelled: %v", err, changed.IDs)
		}
		if err != nil {
			return changed, err
		}
		changed.IDs = append(changed.IDs, done.IDs...)
	}
	return changed, nil
}
