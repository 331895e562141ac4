package mailer

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/handlers/delivery"
	"supercode/projections"
)

const (
	defaultLimit = 50
	// claimRecheck is how soon a waiting reader notices that another died with mail in its hands.
	claimRecheck = 250 * time.Millisecond
)

// inbox serves those who read their own mail.
type inbox struct {
	Options
	mu    sync.Mutex
	loans map[string]*loans // by mailbox
}

// loans is one mailbox's mail that readers are printing, for which no door can be making an attempt.
// A session that has a door takes its mail by an attempt in the log instead.
type loans struct {
	sync.Mutex
	readers map[string]string // the reader's subject, by the message's id
}

// lock gives a mailbox's loans, locked, less those of readers that have gone. It comes
// before any query, which therefore shows whatever they acknowledged before they went.
func (m *inbox) lock(mailbox string) *loans {
	m.mu.Lock()
	l := m.loans[mailbox]
	if l == nil {
		l = &loans{readers: map[string]string{}}
		m.loans[mailbox] = l
	}
	m.mu.Unlock()
	l.Lock()
	lives := map[string]bool{}
	maps.DeleteFunc(l.readers, func(_, reader string) bool {
		if _, asked := lives[reader]; !asked {
			lives[reader] = m.Listening(reader)
		}
		return !lives[reader]
	})
	return l
}

// offer is a page, and whether mail was passed over that may yet come back.
type offer struct {
	page    bus.Page
	claimed bool
}

// read lends the caller its unread mail, waiting for some if it asks to.
func (m *inbox) read(ctx context.Context, caller bus.Caller, q bus.Read) (bus.Page, error) {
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
		cued, stop := m.Cues.Watch(id)
		o, err := m.lend(ctx, id, caller, q)
		// A reader that has gone is waiting for nothing.
		over := err != nil || len(o.page.Messages)+o.page.Remaining > 0 || !q.Wait || q.Reader != "" && !m.Listening(q.Reader)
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

func (m *inbox) acting(caller bus.Caller, as string) (string, error) {
	return projections.Query(m.Store, func(v *projections.View) (string, error) {
		b, err := v.Acting(caller, as)
		return b.ID, err
	})
}

func (m *inbox) lend(ctx context.Context, mailbox string, caller bus.Caller, q bus.Read) (o offer, err error) {
	lent := m.lock(mailbox)
	defer lent.Unlock()
	proves := false
	o.page, err = projections.Look(m.Store, func(v *projections.View) bus.Page {
		b, _ := v.Mailbox(mailbox)
		proves = delivery.Proves(b)
		// A peek takes nothing from anybody, so it shows everything.
		page := readPage(v, b, q, func(mail projections.Mail) bool {
			if q.Reader == "" || q.All {
				return false
			}
			_, tried := b.Delivery.Carrying(mail.ID)
			reader, isLent := lent.readers[mail.ID]
			claimed := mail.State == bus.Stored && reader != q.Reader && (isLent || mail.Answers && m.isClaimed(mail))
			o.claimed = o.claimed || claimed
			return claimed || tried || mail.State != bus.Stored
		})
		for i := range page.Messages {
			delivery.Withhold(v, caller, &page.Messages[i])
		}
		return page
	})
	var ids []string
	for _, message := range o.page.Messages {
		if _, isLent := lent.readers[message.ID]; q.Reader != "" && message.State == bus.Stored && !isLent {
			ids = append(ids, message.ID)
		}
	}
	if err != nil || !proves {
		for _, id := range ids {
			lent.readers[id] = q.Reader
		}
		return o, err
	}
	// Its door may have taken some in the meantime.
	taken, err := client.Call(ctx, m.Client, bus.RecordFetch, bus.Fetch{Mailbox: mailbox, IDs: ids})
	o.page.Messages = slices.DeleteFunc(o.page.Messages, func(message bus.Message) bool {
		return !q.All && slices.Contains(ids, message.ID) && !slices.Contains(taken.IDs, message.ID)
	})
	return o, err
}

func readPage(v *projections.View, b projections.Mailbox, q bus.Read, skip func(projections.Mail) bool) bus.Page {
	list := projections.Unread(b.ID)
	if q.All {
		list = projections.Received(b.ID)
	}
	budget := min(cmp.Or(q.Budget, bus.PageBytes), bus.PageBytes)
	page := v.Page(v.IDs(list, q.After), cmp.Or(q.Limit, defaultLimit), budget, skip)
	if page.Next != 0 {
		page.Remaining = v.CountAfter(list, page.Next)
	}
	// A harness would cut what is over the budget. Its door brings that whole.
	if delivery.Proves(b) && q.Reader != "" && !q.All && len(page.Messages) == 1 && min(len(page.Messages[0].Body), bus.MaxShownBody) > budget {
		return bus.Page{Messages: []bus.Message{}, Remaining: page.Remaining + 1}
	}
	return page
}

// isClaimed reports whether an answer's asker is waiting to take it as a result, or has acknowledged it and gone since the query began.
func (m *inbox) isClaimed(answer projections.Mail) bool {
	if m.Listening(bus.AnswerClaim(answer.InReplyTo)) {
		return true
	}
	stored, _ := projections.Look(m.Store, func(v *projections.View) bool { // the outer query reports a store that fails
		now, _ := v.Mail(answer.ID)
		return now.State == bus.Stored
	})
	return !stored
}

// withdraw cancels mail that no reader has.
func (m *inbox) withdraw(ctx context.Context, caller bus.Caller, q bus.Selection) (bus.Changed, error) {
	changed := bus.Changed{IDs: []string{}}
	by, err := m.acting(caller, q.As)
	if err != nil {
		return changed, err
	}
	mail, err := projections.Query(m.Store, func(v *projections.View) (map[string][]string, error) {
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
		done, err := m.withdrawFrom(ctx, id, bus.Withdrawal{IDs: ids, By: by})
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

func (m *inbox) withdrawFrom(ctx context.Context, mailbox string, withdrawal bus.Withdrawal) (bus.Changed, error) {
	lent := m.lock(mailbox)
	defer lent.Unlock()
	if i := slices.IndexFunc(withdrawal.IDs, func(id string) bool { return lent.readers[id] != "" }); i >= 0 {
		return bus.Changed{}, bus.Errorf(bus.Invalid, "%s cannot be withdrawn: its recipient is reading it", withdrawal.IDs[i])
	}
	return client.Call(ctx, m.Client, bus.RecordCancel, withdrawal)
}
