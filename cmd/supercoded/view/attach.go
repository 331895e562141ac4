package view

import (
	"context"
	"errors"
	"slices"

	tea "charm.land/bubbletea/v2"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
	"supercode/cmd/supercode/transcript"
	"supercode/handlers/harness"
	"supercode/handlers/harness/remote"
)

// keptLines is how far back a conversation can be scrolled, at least.
const keptLines = 20_000

// attach is the view of one agent.
type attach struct {
	ctx  context.Context
	conn *remote.Conn
	size
	page   page
	writer transcript.Writer
	editor *editor // nil while only watching
	notice notice

	busy, stopped, away bool
	requests            []harness.Request // oldest first
	// actions run one at a time, in the order of their keys. The first is under way.
	actions []tea.Cmd
}

func showAttach(ctx context.Context, line client.Line, name string, observe bool) error {
	conn, err := transcript.Join(ctx, line, name, remote.Options{Observe: observe})
	if err != nil {
		return err
	}
	acting, cancel := context.WithCancel(ctx)
	a := &attach{ctx: acting, conn: conn, stopped: conn.Snapshot().Descriptor.Extensions.Supercode.Stopped}
	a.writer.Page = &a.page
	a.writer.History(conn.Snapshot())
	if !observe {
		a.editor = newEditor()
	}
	err = run(ctx, a, a.listen, func(ctx context.Context, _ func(tea.Msg)) {
		_ = line.Stay(ctx, func() {}) // the Conn says so if no daemon comes back
	})
	cancel()
	err = errors.Join(err, conn.Close())
	for range conn.Events() {
	}
	return errors.Join(err, conn.Err())
}

// listen sends events in batches, so that a fast agent costs few redraws.
func (a *attach) listen(ctx context.Context, send func(tea.Msg)) {
	for events := a.conn.Events(); ; {
		select {
		case event, open := <-events:
			if !open {
				send(tea.QuitMsg{})
				return
			}
			batch := []harness.Event{event}
			for range len(events) {
				batch = append(batch, <-events)
			}
			send(batch)
		case <-ctx.Done():
			return
		}
	}
}

func (a *attach) Init() tea.Cmd { return nil }

func (a *attach) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		a.size = size{msg.Width, msg.Height}
		if a.editor != nil {
			a.editor.SetWidth(a.width)
		}
	case []harness.Event:
		for _, event := range msg {
			a.observe(event)
		}
		a.page.trim(keptLines)
	case outcome:
		return a, a.finish(msg)
	case tea.KeyPressMsg:
		return a, a.press(msg)
	case tea.PasteMsg:
		if a.editor != nil {
			return a, a.editor.update(msg)
		}
	}
	return a, nil
}

func (a *attach) observe(event harness.Event) {
	a.writer.Event(event)
	switch event.Kind {
	case bus.TurnBegan, bus.InputTaken:
		a.busy, a.stopped = true, false
		if !a.notice.bad {
			a.notice = notice{}
		}
	case bus.TurnEnded:
		a.busy = false
	case bus.RuntimeEnded:
		a.stopped = true
	case bus.RequestRaised:
		a.requests, a.page.top = append(a.requests, *event.Request), nil
	case bus.RequestClosed:
		a.drop(event.Request.ID)
	case remote.Lost, remote.Back:
		a.away = event.Kind == remote.Lost
	default:
	}
}

func (a *attach) drop(request string) {
	a.requests = slices.DeleteFunc(a.requests, func(r harness.Request) bool { return r.ID == request })
}

// asking gives the request that the keys answer: the last, as that is the one in view.
func (a *attach) asking() *harness.Request {
	if len(a.requests) == 0 {
		return nil
	}
	return new(a.requests[len(a.requests)-1])
}

func (a *attach) View() tea.View {
	footer := a.footer()
	body, _ := a.page.rows(a.pageSize())
	return a.screen(append([]string{a.header(), a.rule("")}, body...), footer, a.editor)
}

func (a *attach) pageSize() size { return size{a.width, max(a.height-2-len(a.footer()), 0)} }

func (a *attach) header() string {
	d := a.conn.Snapshot().Descriptor
	state := faint("idle")
	switch {
	case a.away:
		state = paint(transcript.Trouble, "waiting for the daemon")
	case a.stopped:
		state = faint("stopped")
	case len(a.requests) > 0:
		state = paint(transcript.Request, "waiting")
	case a.busy:
		state = paint(transcript.Tool, "busy")
	}
	return a.spread(bold(plain.Line(d.Extensions.Supercode.Agent))+"  "+faint(plain.Line(d.SourceHarness+" "+d.Model)), state)
}

func (a *attach) footer() []string {
	title, request := "", a.asking()
	if a.page.top != nil {
		title = "more below"
	} else if request != nil {
		title = string(request.Kind) + " " + bus.ApprovalID(request.ID)
	}
	rows := append(a.notice.rows(a.width), a.rule(title))
	if a.editor == nil {
		return append(rows, keys("↑↓ pgup pgdn", "scroll", "q", "detach")+faint("  (only watching)"))
	}
	help := keys("enter", "send", "ctrl+j", "new line", "pgup", "scroll", "ctrl+c", "detach")
	switch {
	case request != nil && request.Kind == bus.Permission:
		help = keys("ctrl+y", "allow", "ctrl+s", "for session", "ctrl+n", "deny", "ctrl+o", "details", "esc", "interrupt")
	case request != nil:
		help = keys("enter", "answer", "ctrl+n", "decline", "ctrl+o", "details", "esc", "interrupt")
	case a.busy && a.conn.Capabilities().Steer:
		help = keys("enter", "steer", "esc", "interrupt", "pgup", "scroll", "ctrl+c", "detach")
	case a.busy:
		help = keys("enter", "send after this turn", "esc", "interrupt", "pgup", "scroll", "ctrl+c", "detach")
	}
	return append(append(rows, a.editor.rows()...), help)
}
