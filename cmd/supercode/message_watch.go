package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

func (a *app) messageWatch() *cobra.Command {
	var wait timeout
	cmd := a.verb(&cobra.Command{
		Use:   "watch [NAME]",
		Short: "Follow mail events as they happen",
		Long:  "Prints a line for each step of everybody's mail, or of the mail for NAME. It marks nothing as read,\nand misses nothing when the daemon restarts. A session sees only its own mail and its workers', and not the text of what it receives.",
		Example: `
  supercode message watch
  supercode message watch reviewer --json | jq -r 'select(.type == "mail.stored").message.body'`,
		Args:              arguments(0, 1),
		ValidArgsFunction: a.names(firstPosition, isAnyone),
	}, func(ctx context.Context, args []string) error {
		self, err := a.self(ctx)
		if err != nil {
			return err
		}
		// A session is not shown its own mail, which is held or may yet be.
		mine := map[string]bool{self.Mailbox: true}
		mailbox, whose := "*", "all mail"
		if len(args) == 1 {
			peer, err := client.Request(ctx, a.line, bus.FindPeer, bus.Target{Name: args[0]})
			if err != nil {
				return err
			}
			mailbox, whose = peer.Mailbox, "mail for "+peer.Name
		}
		if wait.set {
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadline(ctx, wait.end)
			defer cancel()
		}
		return a.line.Watch(ctx, "mail."+mailbox+".>", func() { note("Watching %s.", whose) }, func(sequence uint64, data []byte) error {
			event := sequenced{Sequence: sequence}
			if err := json.Unmarshal(data, &event.Event); err != nil {
				return err
			}
			if self.Harness != "" {
				if shown, err := a.mayRead(context.WithoutCancel(ctx), event.Event); !shown {
					return err
				}
			}
			if m := event.Message; m != nil && self.Harness != "" {
				// The session gets another mailbox if it is named.
				now, err := a.self(context.WithoutCancel(ctx))
				if err != nil {
					return err
				}
				if mine[now.Mailbox] = true; mine[m.ToMailbox] {
					m.Conceal("(your own mail, which reaches you as mail)")
				}
			}
			return a.printEvent(event)
		})
	})
	timeoutFlag(cmd, &wait, "no limit")
	return cmd
}

// mayRead asks the daemon whether the mail that an event is about is open to this session.
func (a *app) mayRead(ctx context.Context, event bus.Event) (bool, error) {
	var id string
	switch {
	case event.Message != nil:
		id = event.Message.ID
	case event.Receipt != nil:
		id = event.Receipt.ID
	case event.Note != nil:
		id = event.Note.Ask
	}
	for range 2000 {
		_, err := client.Request(ctx, a.line, bus.ShowMessage, bus.Lookup{ID: id})
		switch bus.CodeOf(err) {
		case bus.Forbidden:
			return false, nil
		case bus.NotFound:
			time.Sleep(time.Millisecond) // an event is in the log a moment before the queries know of it
		default:
			return err == nil, err
		}
	}
	return false, nil
}

// sequenced is an event with its place in the log.
type sequenced struct {
	Sequence uint64 `json:"seq"`
	bus.Event
}

func (a *app) printEvent(event sequenced) error {
	about := string(event.Type)
	if m := event.Message; m != nil {
		about = fmt.Sprintf("%s  %-9s  %s → %s: %s", m.ID, bus.Stored, m.FromName, m.ToName, plain.Shorten(plain.Line(bus.Clip(m.Body, 1000)), 60))
	} else if r := event.Receipt; r != nil {
		about = fmt.Sprintf("%s  %-9s  %s", r.ID, r.State, plain.Line(fmt.Sprint(event.Mailbox, " ", r.Outcome, " ", r.Reason)))
	}
	return result(a, event, "%s  %s", event.At.Local().Format(time.TimeOnly), about)
}
