package tools

import (
	"context"
	"fmt"
	"slices"
	"time"

	"supercode/handlers/harness"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/envelope"
	"supercode/cmd/supercode/plain"
	"supercode/handlers/harness/all"
)

type readInput struct {
	ID     string `json:"id,omitempty"`
	Offset int    `json:"offset,omitempty"`
}

func readMessages(ctx context.Context, c call, in readInput) (string, error) {
	loan := c.line.NewLoan("")
	c.lend(loan)
	self, err := client.Request(ctx, c.line, bus.FindPeer, bus.Target{})
	if err != nil {
		return "", err
	}
	if in.ID != "" {
		return readOne(ctx, c, loan, in, self)
	}
	if in.Offset != 0 {
		return "", bus.Errorf(bus.Invalid, "offset needs the id of a message")
	}
	page, err := loan.Read(ctx, bus.Read{Budget: all.ResultBudget(self.Harness)}, false, time.Time{})
	var text string
	switch count := len(page.Messages); {
	case count == 0 && page.Remaining > 0:
		return plain.TooLongToFetch, err
	case count == 0 || err != nil:
		return "No unread mail.", err
	case count == 1 && len(page.Messages[0].Body) <= bus.MaxShownBody:
		text = renderPart(page.Messages[0], 0, self)
	default:
		text = envelope.Render(page.Messages, 0, envelope.Tools, time.Now())
	}
	if page.Remaining > 0 {
		text += fmt.Sprintf(" %d more: call read_messages again.", page.Remaining)
	}
	return text, nil
}

func readOne(ctx context.Context, c call, loan *client.Loan, in readInput, self bus.Peer) (string, error) {
	report, err := show(ctx, c, in.ID)
	if err != nil {
		return "", err
	}
	m, size := report.Message, len(report.Body)
	mine := m.ToMailbox == self.Mailbox
	switch {
	case mine && (m.State == bus.Held || m.State == bus.MailFailed && !wasDelivered(report)):
		return "", bus.Errorf(bus.Forbidden, "%s is %s, so it cannot be read: %s", m.ID, m.State, report.Reason)
	case in.Offset < 0 || in.Offset >= size:
		return "", bus.Errorf(bus.Invalid, "offset must be from 0 to %d", size-1)
	}
	if mine && in.Offset == 0 && m.State == bus.Stored {
		loan.Add(m.ID)
	}
	return renderPart(m, in.Offset, self), nil
}

// renderPart gives as much of a message, from that offset on, as the reader's harness lets through.
func renderPart(m bus.Message, offset int, reader bus.Peer) string {
	start, size := len(bus.Clip(m.Body, offset)), len(m.Body)
	m.Body = bus.Clip(m.Body[start:], min(bus.MaxShownBody, all.ResultBudget(reader.Harness)))
	text := envelope.Render([]bus.Message{m}, 0, envelope.Tools, time.Now())
	if end := start + len(m.Body); end < size {
		text += fmt.Sprintf(" Cut at %d of %d bytes. The rest: %s with id=%s offset=%[1]d.", end, size, harness.ReadTool, m.ID)
	}
	return text
}

func wasDelivered(report bus.Report) bool {
	return slices.ContainsFunc(report.Receipts, func(r bus.Receipt) bool { return r.State == bus.Delivered })
}

func show(ctx context.Context, c call, typed string) (bus.Report, error) {
	id, err := bus.ParseMessageID(typed)
	if err != nil {
		return bus.Report{}, err
	}
	return client.Request(ctx, c.line, bus.ShowMessage, bus.Lookup{ID: id})
}
