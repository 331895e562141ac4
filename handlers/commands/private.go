package commands

import (
	"log/slog"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/projections"
)

// setAside moves what may be secret out of events and into private files, which are on disk before the events are.
// The log forgets nothing, and every client of the bus may read it.
func (w *Writer) setAside(events []bus.Event) (err error) {
	for i := range events {
		switch event := &events[i]; {
		case event.Agent != nil && len(event.Agent.Args) > 0:
			agent := *event.Agent
			agent.ArgsFile, err = home.SavePrivate(w.store.Home(), event.Mailbox, agent.Args)
			agent.Args, event.Agent = nil, &agent
		case event.Approval != nil:
			approval := *event.Approval
			if event.Type == bus.ApprovalRaised {
				approval.File, err = home.SavePrivate(w.store.Home(), event.Mailbox, bus.Approval{Summary: approval.Summary, Request: approval.Request})
			}
			approval.Summary, approval.Request = "", nil
			event.Approval = &approval
		}
		if fact := events[i].Delivery; err == nil && fact != nil && fact.Stall != nil && fact.Stall.LastTool != "" {
			name, _, _ := strings.Cut(fact.Stall.LastTool, " ")
			stall := bus.Stall{Since: fact.Stall.Since, LastTool: name}
			stall.File, err = home.SavePrivate(w.store.Home(), events[i].Mailbox, fact.Stall.LastTool)
			events[i].Delivery = new(*fact)
			events[i].Delivery.Stall = &stall
		}
		if err != nil {
			return bus.Errorf(bus.Failed, "nothing was stored, because a private file could not be written: %v", err)
		}
	}
	return nil
}

// sweep removes the private files that those records have put out of use, and any that a crash left beside them.
func (w *Writer) sweep(records []bus.Record) {
	var swept []string
	for _, record := range records {
		kind, mailbox := bus.ParseTopic(record.Topic)
		if kind.Family() != "agent" && kind != bus.ApprovalClosed && kind != bus.SessionChanged || slices.Contains(swept, mailbox) {
			continue
		}
		swept = append(swept, mailbox)
		err := w.store.Home().SweepPrivate(mailbox, func() ([]string, error) {
			return projections.Look(w.store, func(v *projections.View) []string { return v.PrivateFiles(mailbox) })
		})
		if err != nil {
			slog.Warn("private files that are no longer used were not removed", "mailbox", mailbox, "error", err)
		}
	}
}
