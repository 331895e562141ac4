package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	protocol "supercode/bus/wire/frontend"
	"supercode/cmd/supercode/transcript"
	"supercode/handlers/harness"
	"supercode/handlers/harness/remote"
)

// follow prints an agent's conversation until it is interrupted.
func (a *app) follow(ctx context.Context, name string) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	options, joined := remote.Options{Observe: true}, make(chan error, 1)
	if a.json {
		options.Tap = func(event protocol.Event) {
			if writeJSON(event) != nil {
				stop()
			}
		}
		options.Joined = func(s protocol.Snapshot) { joined <- printOpening(s) }
	}
	conn, err := transcript.Join(ctx, a.line, name, options)
	if err != nil {
		return err
	}
	var staying sync.WaitGroup
	staying.Go(func() {
		_ = a.line.Stay(ctx, func() {}) // the Conn says so if no daemon comes back
		<-ctx.Done()
		conn.Close()
	})
	defer staying.Wait()
	defer stop()
	note("Attached to %s.", conn.Snapshot().Descriptor.Extensions.Supercode.Agent)
	if a.json {
		return errors.Join(<-joined, drain(conn))
	}
	return printTranscript(conn)
}

// opening is the first line under --json: the snapshot that the events follow, in an event's form.
type opening struct {
	Sequence uint64            `json:"sequence"`
	Kind     string            `json:"kind"`
	Payload  protocol.Snapshot `json:"payload"`
}

func printOpening(snapshot protocol.Snapshot) error {
	snapshot.Replay = []protocol.Event{} // it follows, a line each
	return writeJSON(opening{snapshot.HistoryCursor, "snapshot", snapshot})
}

func drain(conn *remote.Conn) error {
	for event := range conn.Events() {
		if event.Kind == remote.Gap {
			note("supercode: some events were lost; the sequence jumps here")
		}
	}
	return conn.Err()
}

func printTranscript(conn *remote.Conn) error {
	var page pipePage
	writer := transcript.Writer{Page: &page}
	writer.History(conn.Snapshot())
	for open := true; open; {
		if err := page.flush(!writer.Speaking()); err != nil {
			return err
		}
		var event harness.Event
		event, open = <-conn.Events()
		writer.Event(event)
	}
	return errors.Join(page.flush(true), conn.Err())
}

// pipePage is a transcript.Page on stdout.
type pipePage struct {
	text strings.Builder
	open bool // the last line has no newline yet
}

func (p *pipePage) Line(_ transcript.Voice, margin, text string) {
	p.endLine()
	p.text.WriteString(margin + text)
	p.open = true
}

func (p *pipePage) Extend(text string) { p.text.WriteString(text) }

func (p *pipePage) endLine() {
	if p.open {
		p.text.WriteByte('\n')
		p.open = false
	}
}

func (p *pipePage) flush(finished bool) error {
	if finished {
		p.endLine()
	}
	defer p.text.Reset()
	return write(p.text.String())
}
