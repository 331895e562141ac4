package relay

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/harness/claude"
	"supercode/handlers/harness/claude/peer"
	"supercode/projections"
)

// A session is told that its reply has been sent before the relay's hook has filed it. If the
// daemon is killed in between, the only copy is in that session's transcript. This file finds it.

const (
	// trailsDir, in the state directory, has a directory of trails for each relay that has not been seen to end.
	trailsDir = "relay-trails"
	// transcriptLag is how long Claude Code may take to write what a tool call returned.
	transcriptLag = 2 * time.Second
)

// trail says that a session has had a relay's address.
type trail struct {
	PID int `json:"pid"` // the relay's
	// Since is when the relay started, and Mail the last that it gave the session.
	Since time.Time `json:"since"`
	Mail  string    `json:"mail"`

	dir string
	// box is the session's mailbox as the last daemon left it.
	box projections.Mailbox
}

// mark leaves the trail of a send, before it is made.
func (r *relay) mark(s send) error {
	dir := r.door.Base.Home.Path(trailsDir, r.id)
	text, err := json.Marshal(trail{PID: r.process.PID(), Since: r.started, Mail: s.mail[len(s.mail)-1]})
	return errors.Join(err, os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, s.mailbox), text, 0o600))
}

// findTrails gives those that earlier daemons left.
func (d *Door) findTrails(v *projections.View) (trails []trail) {
	root := d.Base.Home.Path(trailsDir)
	relays, _ := os.ReadDir(root) // there is none before the first send
	for _, relay := range relays {
		dir := filepath.Join(root, relay.Name())
		files, _ := os.ReadDir(dir)
		for _, file := range files {
			t := trail{dir: dir}
			if text, err := os.ReadFile(filepath.Join(dir, file.Name())); err == nil && json.Unmarshal(text, &t) == nil {
				t.box, _ = v.Mailbox(file.Name())
			}
			trails = append(trails, t)
		}
	}
	return trails
}

// salvage files the replies that earlier daemons' relays accepted and took with them. It may be repeated.
func (d *Door) salvage(ctx context.Context) {
	for _, t := range d.trails {
		if err := d.refile(ctx, t); err != nil && ctx.Err() == nil {
			slog.Warn("a reply to an earlier daemon's relay was not filed", "mailbox", t.box.ID, "error", err)
		}
	}
}

// closeTrails salvages what the transcripts did not have yet at start-up. If ctx ends first, the next daemon does.
func (d *Door) closeTrails(ctx context.Context) {
	select {
	case <-time.After(transcriptLag):
		d.salvage(ctx)
	case <-ctx.Done():
	}
	for _, t := range d.trails {
		if ctx.Err() == nil {
			_ = os.RemoveAll(t.dir) // one that stays is only followed again
		}
	}
}

func (d *Door) refile(ctx context.Context, t trail) error {
	replies, err := t.replies()
	if len(replies) == 0 {
		return err
	}
	filed := map[string]bool{}
	var parent projections.Mail
	err = errors.Join(err, d.look(func(v *projections.View) {
		parent, _ = v.Mail(t.Mail)
		sender, _ := v.Mailbox(parent.FromMailbox)
		replier, _ := v.Mailbox(t.box.ID) // it may have been named since
		for m := range v.Each(projections.Received(sender.ID)) {
			if m.CreatedAt.Before(t.Since) {
				continue
			}
			if from, _ := v.Mailbox(m.FromMailbox); from.ID == replier.ID {
				filed[gist(v.Whole(m).Body)] = true
			}
		}
	}))
	for _, reply := range replies {
		// An answer would mark as read a message that the session may never have seen.
		send := bus.Send{To: parent.From}
		if reply.afterMail || wasRead(parent.State) && reply.at.After(parent.CreatedAt) {
			send = bus.Send{ReplyTo: t.Mail}
		}
		if err == nil && !filed[gist(reply.body)] {
			err = d.store(ctx, bus.Filed{From: t.box.ID, Send: send}, reply.body)
		}
	}
	return err
}

// gist is what a text has in common with the reply that Claude Code makes of it.
func gist(body string) string {
	return strings.TrimSpace(bus.Clip(strings.ReplaceAll(body, `<\`, "<"), bus.MaxShownBody))
}

// spoken is a reply as a transcript has it.
type spoken struct {
	body string
	at   time.Time
	// afterMail is true if the transcript has the trail's mail before it.
	afterMail bool
}

// replies gives what the session's transcript says that it has sent to the relay.
func (t trail) replies() (replies []spoken, err error) {
	if t.box.Session.Harness != claude.Name || t.box.Session.Transcript == "" {
		return nil, nil
	}
	calls, read := map[string]spoken{}, false
	_, err = claude.Harness{}.History(t.box.Session.Transcript, t.box.Session.Offset, func(out bus.Output) {
		var call peer.Call
		var result peer.Result
		switch {
		case out.Kind == bus.InputTaken:
			read = read || slices.Contains(envelope.IDs(out.Text), t.Mail)
		case out.Tool == nil || out.Tool.Name != peer.Tool || out.At.Before(t.Since):
		case out.Kind == bus.ToolStarted:
			if json.Unmarshal(out.Tool.Input, &call) == nil && peer.PID(call.To) == t.PID {
				calls[out.Tool.ID] = spoken{call.Message, out.At, read}
			}
		case calls[out.Tool.ID].body != "" && json.NewDecoder(strings.NewReader(out.Tool.Output)).Decode(&result) == nil && result.Success:
			replies = append(replies, calls[out.Tool.ID])
		}
	})
	return replies, err
}
