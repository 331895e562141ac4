package relay

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/handlers/harness/claude"
)

// refileAfter is how soon a reply that the log did not take is offered again.
const refileAfter = 2 * time.Second

// filing is a reply, or a part of a long one, on its way into the log.
type filing struct {
	bus.Filed
	// stranger is its author's name, if that session has no mailbox.
	stranger string
}

// numbering counts one relay's replies by their sessions and their gists. A reply's message id comes from that
// count, so the hook and the transcript give it the same one, and the writer stores it once.
type numbering map[[sha256.Size]byte]int

// parts gives a session's next reply to a relay, in several parts if it is longer than a body may be.
func (n numbering) parts(relay, session, body string) (parts []bus.Send) {
	key := sha256.Sum256([]byte(relay + "\n" + session + "\n" + gist(body)))
	n[key]++
	for body != "" {
		part := bus.Clip(body, bus.MaxBody)
		if body = body[len(part):]; strings.TrimSpace(part) != "" {
			sum := sha256.Sum256(fmt.Append(key[:], n[key], len(parts)))
			parts = append(parts, bus.Send{ID: fmt.Sprintf("m-%x", sum)[:bus.MessageIDLen], Body: part})
		}
	}
	return parts
}

// gist is what a text has in common with the reply that Claude Code makes of it: its first letters and digits.
func gist(body string) string {
	return bus.Clip(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, body), bus.MaxShownBody)
}

// backlog holds replies until the log has them. Their authors have been told that they were sent, so a full disk only delays them.
type backlog struct {
	mu      sync.Mutex
	filings []filing
}

// add gives each part the author and the recipient of heading.
func (b *backlog) add(heading filing, parts []bus.Send) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, part := range parts {
		heading.Send.ID, heading.Send.Body = part.ID, part.Body
		b.filings = append(b.filings, heading)
	}
}

// flush stores what it can, each author's in order, and reports whether that was all.
func (b *backlog) flush(ctx context.Context, c *client.Client) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	stuck := map[string]bool{}
	b.filings = slices.DeleteFunc(b.filings, func(f filing) bool {
		if stuck[f.From] {
			return false
		}
		err := f.store(ctx, c)
		if err != nil && ctx.Err() == nil {
			slog.Warn("a reply was not stored", "from", f.From, "error", err)
		}
		stuck[f.From] = err != nil && bus.CodeOf(err) != bus.NotFound
		return !stuck[f.From]
	})
	return len(b.filings) == 0
}

func (f filing) store(ctx context.Context, c *client.Client) error {
	if f.From == "" {
		// All that is known of it is its name. It gets a mailbox, so that its words are kept.
		session := bus.Session{Harness: claude.Name, ID: "unlisted-" + f.Send.ID[len("m-"):], Name: f.stranger, Door: bus.InboxDoor, State: bus.SessionIdle}
		stranger, err := client.Call(ctx, c, bus.RecordSession, bus.Sighting{Session: session})
		if err != nil {
			return err
		}
		f.From, session.State = stranger.ID, bus.SessionGone
		if _, err = client.Call(ctx, c, bus.RecordSession, bus.Sighting{Mailbox: stranger.ID, Session: session}); err != nil {
			return err
		}
	}
	_, err := client.Call(ctx, c, bus.RecordMail, f.Filed)
	return err
}
