package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"supercode/bus/client"
	"supercode/cmd/supercode/transcript"
	"supercode/handlers/harness"
	"supercode/handlers/harness/remote"
	"supercode/handlers/harness/remote/protocol"
)

func (a *app) attach() *cobra.Command {
	var observe bool
	cmd := a.verb(&cobra.Command{
		Use:   "attach NAME",
		Short: "Watch an agent live, and talk to it",
		Long: "Shows the history, then text, tool calls and mail as they happen. Type to send or steer; Esc interrupts;\n" +
			"Ctrl+C detaches, and the agent goes on. Without a terminal it only prints: text, or events with --json.",
		Example: `
  supercode attach reviewer
  supercode attach reviewer --json | jq -j 'select(.kind == "text_delta").payload.text'`,
		Args:              arguments(1, 1),
		ValidArgsFunction: a.names(firstPosition, isHosted),
	}, func(ctx context.Context, args []string) error {
		if !a.interactive() {
			return a.follow(ctx, args[0])
		}
		// A refusal gets its exit status here.
		if _, err := transcript.Receipt(ctx, a.line, args[0], observe); err != nil {
			return err
		}
		return client.Exec(client.ViewProgram, "attach", args[0], strconv.FormatBool(observe))
	})
	cmd.Flags().BoolVar(&observe, "observe", false, "only watch")
	return cmd
}

// interactive reports whether a full-screen view can be shown.
func (a *app) interactive() bool {
	return !a.json && isTerminal(os.Stdin) && isTerminal(os.Stdout) && os.Getenv("TERM") != "dumb"
}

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
