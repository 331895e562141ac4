package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
	"supercode/cmd/supercode/transcript"
)

// reading is a thread or a problem, in full.
type reading struct {
	title string
	page  page

	approval *bus.Approval
	// message names the thread, whose last message is last.
	message  string
	last     *bus.Message
	fetching bool
	stale    bool // the board changed during the fetch
}

// writing is text on its way to somebody.
type writing struct {
	*editor
	title string
	done  func(text string) tea.Cmd
}

// later runs work beside the view, which then applies what that gives.
func later(work func() func(*top) tea.Cmd) tea.Cmd { return func() tea.Msg { return work() } }

// call is a request that leaves a stopped daemon stopped.
func call[Request, Reply any](t *top, route bus.Route[Request, Reply], request Request) (reply Reply, _ error) {
	c, err := t.line.Running()
	if err != nil {
		return reply, err
	}
	return client.Call(t.ctx, c, route, request)
}

func (t *top) compose(title string, done func(string) tea.Cmd) {
	t.writing = &writing{newEditor(), plain.Line(title), done}
	t.writing.SetWidth(t.width)
}

func (t *top) write(msg tea.KeyPressMsg) tea.Cmd {
	switch w := t.writing; msg.String() {
	case "esc", "ctrl+c":
		t.writing = nil
	case "enter":
		cmd := w.done(w.Value())
		t.writing = nil
		return cmd
	default:
		return w.update(msg)
	}
	return nil
}

// report runs an action and shows what it says. If it fails, the text that was being written comes back.
func (t *top) report(action func() (said string, err error), then func()) tea.Cmd {
	draft := t.writing
	return later(func() func(*top) tea.Cmd {
		said, err := action()
		return func(t *top) tea.Cmd {
			t.notice = notice{text: said}
			if err == nil {
				then()
			} else if t.notice = failure(err); t.writing == nil {
				t.writing = draft
			}
			return nil
		}
	})
}

func (t *top) send(send bus.Send) tea.Cmd {
	return t.report(func() (string, error) {
		progress, err := t.line.Send(t.ctx, send, time.Time{})
		return plain.Progress(progress), err
	}, func() {})
}

// decide answers the request of r, which need not be open still: a draft that failed comes back wherever one is.
func (t *top) decide(r *reading, decision bus.Decision, text, done string) tea.Cmd {
	return t.report(func() (string, error) {
		approval, err := call(t, bus.AnswerApproval, bus.Verdict{ID: r.approval.ID, Decision: decision, Text: text})
		return fmt.Sprintf("%s %s for %s", done, approval.ID, approval.Agent), err
	}, func() {
		if t.reading == r && t.writing == nil {
			t.reading = nil
		}
	})
}

func (t *top) read(key string) tea.Cmd {
	r := t.reading
	asks := func(kind bus.ApprovalKind) bool { return r.approval != nil && r.approval.Kind == kind }
	switch {
	case r.page.press(key, t.readingSize(), true):
	case key == "esc" || key == "q":
		t.reading = nil
	case key == "y" && asks(bus.Permission):
		return t.decide(r, bus.Allow, "", "approved")
	case key == "s" && asks(bus.Permission):
		return t.decide(r, bus.AllowForSession, "", "approved for the session")
	case key == "a" && asks(bus.Question):
		t.compose("your answer", func(text string) tea.Cmd { return t.decide(r, bus.Allow, text, "answered") })
	case key == "n" && r.approval != nil:
		t.compose("deny, with a reason if you like", func(text string) tea.Cmd { return t.decide(r, bus.Deny, text, "denied") })
	case key == "m" && r.last != nil:
		to, name := r.last.From, r.last.FromName
		if slices.ContainsFunc(t.peers, func(p bus.Peer) bool { return p.Owner && p.Machine == "" && p.Address == to }) {
			to, name = r.last.To, r.last.ToName
		}
		t.compose("reply to "+name, func(text string) tea.Cmd { return t.send(bus.Send{To: to, ReplyTo: r.last.ID, Body: text}) })
	}
	return nil
}

func (t *top) openProblem(problem bus.Problem) tea.Cmd {
	r := &reading{title: plain.Line(fmt.Sprint(plain.Words(problem.Kind), " ", problem.ID, " of ", problem.Agent)), page: page{top: &place{}}}
	t.reading = r
	return later(func() func(*top) tea.Cmd {
		approvals, err := call(t, bus.ListApprovals, bus.None{})
		return func(t *top) tea.Cmd {
			w := transcript.Writer{Page: &r.page}
			if i := slices.IndexFunc(approvals, func(a bus.Approval) bool { return a.ID == problem.ID }); i >= 0 {
				r.approval = &approvals[i]
				w.Block(transcript.Request, "", r.approval.Summary)
				w.Block(transcript.Agent, "", plain.Indent(r.approval.Request))
				return nil
			}
			w.Block(transcript.Agent, "", problem.Reason)
			if w.Block(transcript.Aside, "$ ", problem.Remedy); err != nil {
				t.notice = failure(err)
			}
			return nil
		}
	})
}

// reread fetches the open thread.
func (t *top) reread() tea.Cmd {
	r := t.reading
	if r == nil || r.message == "" {
		return nil
	}
	r.stale = r.fetching
	if r.fetching {
		return nil
	}
	r.fetching = true
	return later(func() func(*top) tea.Cmd {
		thread, last, err := t.thread(r.message)
		return func(t *top) tea.Cmd {
			r.fetching = false
			if err != nil {
				t.notice = failure(err)
				return nil
			}
			r.page.lines, r.last = thread.lines, last
			if r.stale {
				return t.reread()
			}
			return nil
		}
	})
}

func (t *top) thread(id string) (thread page, last *bus.Message, _ error) {
	w := transcript.Writer{Page: &thread}
	for lookup := (bus.Lookup{ID: id}); ; {
		part, err := call(t, bus.ShowThread, lookup)
		for _, m := range part.Messages {
			w.Block(transcript.Mail, "┌ ", strings.Join([]string{m.FromName + " → " + m.ToName, clock(m.CreatedAt), string(m.State), m.Subject}, "  "))
			w.Lines(transcript.Agent, "│ ", m.Body)
			last = &m
		}
		lookup.After = part.Next
		if part.Next == 0 {
			return thread, last, err
		}
	}
}
