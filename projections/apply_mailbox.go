package projections

import (
	"cmp"
	"slices"
	"time"

	"supercode/bus"
)

func (tx *Tx) applyMailbox(event bus.Event) {
	switch event.Type {
	case bus.ApprovalRaised:
		approval := *event.Approval
		approval.Since = cmp.Or(approval.Since, event.At)
		save(tx, approvalKey(event.Mailbox, approval.ID), approval)
		tx.changeMailbox(event.Mailbox, func(b *Mailbox) {
			b.Approvals = len(tx.fields(allApprovals.and(b.ID)))
			b.await(event.At)
		})
	case bus.ApprovalClosed:
		tx.remove(approvalKey(event.Mailbox, event.Approval.ID))
		tx.changeMailbox(event.Mailbox, func(b *Mailbox) {
			b.Approvals = len(tx.fields(allApprovals.and(b.ID)))
			b.await(event.At)
		})
	case bus.AgentBound:
		tx.bind(event)
	default:
		tx.changeMailbox(event.Mailbox, func(b *Mailbox) { tx.update(b, event) })
	}
}

func (tx *Tx) update(b *Mailbox, event bus.Event) {
	if b.Created.IsZero() {
		b.Created = event.At
	}
	switch event.Type {
	case bus.AgentCreated, bus.AgentChanged:
		b.Agent = event.Agent
	case bus.AgentHandedOver:
		tx.handOver(b, event)
	case bus.AgentDeleted:
		b.Deleted, b.Delivery = true, Delivery{}
		tx.dropApprovals(b)
		tx.dropSetbacks(b.ID)
	case bus.AgentReset:
		b.Bound = event.At
		tx.forgetSession(b)
		b.Tokens, b.Reset = bus.Tokens{}, event.At
	case bus.SessionRegistered, bus.SessionChanged:
		// A runtime that starts in another session has lost the last one. Otherwise somebody chose to leave it.
		lost := event.Type == bus.SessionRegistered && event.Session.Door == bus.RuntimeDoor
		if b.Session.ID != "" && b.Session.ID != event.Session.ID && !lost {
			tx.dropUnsaved(b.ID)
		}
		b.observe(*event.Session, event.At)
		if !b.Session.State.Live() && !b.Unconfirmed() {
			tx.dropApprovals(b)
		}
	case bus.TurnOpened:
		b.Turn, b.Delivery.Heard = event.Turn, false
		if !event.Turn.Continues {
			b.Delivery.Causes = slices.DeleteFunc(b.Delivery.Causes, func(c bus.Cause) bool { return !c.Unread })
		}
		b.await(event.At)
	case bus.TurnClosed:
		tx.closeTurn(b, *event.Turn, event.At)
	}
	if b.Delivery.Backoff.Stale {
		b.Delivery.Backoff.Stale, b.Delivery.Backoff.Until = false, time.Time{}
	}
}

// observe takes in what a session is now.
func (b *Mailbox) observe(session bus.Session, at time.Time) {
	state := session.State
	if session.ID != b.Session.ID {
		b.Bound, b.Spoken = at, false
	}
	// A terminal that starts work while nothing of ours is with it has heard from its user.
	if session.Door != bus.RuntimeDoor && state.InTurn() && !b.Session.State.InTurn() && !b.Followed() {
		b.Delivery.Causes = nil
	}
	session.State, session.Since = b.Session.State, b.Session.Since
	b.Session = session
	b.enter(state, at)
}

// await moves a runtime's turn into or out of waiting for an approval.
func (b *Mailbox) await(at time.Time) {
	switch {
	case !b.Running() || b.Turn == nil:
	case b.Approvals > 0:
		b.enter(bus.SessionWaiting, at)
	default:
		b.enter(bus.SessionBusy, at)
	}
}

func (b *Mailbox) enter(state bus.Activity, at time.Time) {
	if b.Session.State.InTurn() && !state.InTurn() {
		b.Full = false
	}
	if b.Session.State != state {
		b.Session.State, b.Session.Since = state, at
	}
}

func (tx *Tx) closeTurn(b *Mailbox, turn bus.Turn, at time.Time) {
	if b.Turn == nil || b.Turn.ID != turn.ID {
		return
	}
	b.Turn, b.Delivery.Stall, b.Delivery.Rested = nil, bus.Stall{}, at
	b.Tokens.Input += turn.Tokens.Input
	b.Tokens.Output += turn.Tokens.Output
	b.TeamTokens += turn.Tokens.Total()
	tx.countUsage(b.ID, turn, at)
	b.Context = cmp.Or(turn.Context, b.Context)
	b.Session.Offset = cmp.Or(turn.Offset, b.Session.Offset)
	b.Spoken = b.Spoken || turn.Status == bus.TurnCompleted
	if b.Running() {
		b.Session.Reason = ""
		b.enter(bus.SessionIdle, at)
	}
	var saved []string
	for m := range tx.Each(Unsaved(b.ID)) {
		if m.Taken.After(turn.SavedUntil) {
			break
		}
		saved = append(saved, m.ID)
	}
	tx.changeAll(saved, func(m *Mail) { m.Taken = time.Time{} })
	tx.changeEach(Taken(b.ID), func(m *Mail) {
		m.InOpenTurn = false
		if turn.Status == bus.TurnFailed && turn.Pause == nil {
			m.TurnError = turn.Error
		}
	})
}

func (tx *Tx) dropApprovals(b *Mailbox) {
	for _, approval := range tx.ApprovalsOf(*b) {
		tx.remove(approvalKey(b.ID, approval.ID))
	}
	b.Approvals = 0
}

// dropUnsaved stops caring whether a conversation that has been left kept its mail.
func (tx *Tx) dropUnsaved(mailbox string) {
	for _, l := range []List{Unsaved(mailbox), Forgotten(mailbox)} {
		tx.changeEach(l, func(m *Mail) { m.Taken, m.Forgotten = time.Time{}, false })
	}
}

func (tx *Tx) forgetSession(b *Mailbox) {
	if b.Session.ID != "" {
		tx.remove(sessionKey(b.Session.Harness, b.Session.ID))
	}
	tx.dropUnsaved(b.ID)
	b.Session, b.Spoken, b.Full, b.Handover = bus.Session{}, false, false, bus.Handover{}
	b.Context, b.Trusted = bus.Context{}, false
	// What was on its way to that session is for the delivery machine to settle.
	b.Delivery = Delivery{Attempts: b.Delivery.Attempts}
}

// bind gives the session of event.Former to an agent. An unnamed session brings its mail along.
func (tx *Tx) bind(event bus.Event) {
	former, found := tx.Mailbox(event.Former)
	if !found {
		return
	}
	tx.changeMailbox(former.ID, func(b *Mailbox) {
		tx.forgetSession(b)
		if b.Agent == nil {
			b.MovedTo, b.Turn, b.Delivery = event.Mailbox, nil, Delivery{}
		}
	})
	tx.changeMailbox(event.Mailbox, func(b *Mailbox) {
		tx.forgetSession(b)
		b.Session, b.Delivery.Causes = former.Session, former.Delivery.Causes
		b.Context, b.Trusted = former.Context, former.Trusted
		if former.Agent == nil {
			left := b.Delivery.Attempts
			b.Turn, b.Delivery = former.Turn, former.Delivery
			b.Delivery.Attempts = slices.Concat(left, former.Delivery.Attempts)
		}
		b.Bound = event.At
	})
	if former.Agent == nil {
		for _, l := range []List{Received(former.ID), Inputs(former.ID)} {
			tx.changeEach(l, func(m *Mail) { m.ToMailbox = event.Mailbox })
		}
		tx.changeEach(Asking(former.ID), func(m *Mail) { m.FromMailbox = event.Mailbox })
		tx.moveWorkers(former, event.Mailbox)
	}
}

// changeMailbox edits a mailbox, made if it is new, and keeps the indexes in step.
func (tx *Tx) changeMailbox(id string, edit func(*Mailbox)) {
	b, _ := loadPacked[Mailbox](tx.View, mailboxKey(id))
	b.ID = id
	before := b.indexes()
	former := b.Session.ID
	edit(&b)
	after := b.indexes()
	for _, k := range before {
		// Another mailbox may have taken over a process in the meantime.
		if !slices.Contains(after, k) && tx.text(k) == id {
			tx.remove(k)
		}
	}
	for _, k := range after {
		if !slices.Contains(before, k) {
			tx.set(k, []byte(id))
		}
	}
	// A session's former ids stay, so that its address still works after /clear.
	if b.Session.ID != "" && b.Session.ID != former {
		tx.set(sessionKey(b.Session.Harness, b.Session.ID), []byte(id))
	}
	tx.saveMailbox(b)
}

// indexes gives the keys that lead to it in its present state.
func (b Mailbox) indexes() []key {
	var keys []key
	live := b.Session.State.Live()
	// One Codex app-server runs many sessions, so its process identifies none.
	if live && (b.Session.Door == bus.RuntimeDoor || b.Session.Door == bus.RelayDoor || b.Session.Door == bus.PluginDoor) {
		for _, process := range []bus.Process{b.Session.Process, b.Session.Guardian} {
			if process.PID != 0 {
				keys = append(keys, pidKey(process.PID))
			}
		}
	}
	// A deleted agent's process is still known until it ends, so that it cannot pass for the owner.
	if b.retired() || b.Agent == nil && b.Session.ID == "" {
		return keys
	}
	if b.Agent != nil {
		keys = append(keys, agentKey(b.Name()))
	} else {
		keys = append(keys, namePrefix(b.Name()).and(b.ID))
	}
	if b.Hosted() && b.Delivery.Pause.Kind == bus.UsageLimit {
		keys = append(keys, limitedPrefix.and(b.ID))
	}
	if b.Agent != nil || live {
		keys = append(keys, listedPrefix.and(b.ID))
	}
	return keys
}
