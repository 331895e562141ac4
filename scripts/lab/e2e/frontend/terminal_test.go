package frontend_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
	"supercode/scripts/lab/linked"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

func TestTerminal(t *testing.T) {
	s := newStage(t, "")
	s.Must(t, "agent", "rename", world.MustJSON[bus.Peer](t, s.World, "whoami").Name, "owner")
	t.Run("attach", s.attach)
	t.Run("attach without a terminal", s.attachPiped)
	t.Run("top", s.top)
}

func (s *stage) screen(t *testing.T, env map[string]string, args ...string) *terminal.Terminal {
	return terminal.ForTest(t, s.World, terminal.Options{Width: 80, Height: 24, Env: env}, "supercode", args...)
}

// shows waits for one screen that has all those texts, whatever the space between their words.
func shows(t *testing.T, term *terminal.Terminal, texts ...string) {
	t.Helper()
	screen, err := term.Until(world.Context(t), func(screen string) bool {
		screen = strings.Join(strings.Fields(screen), " ")
		for _, text := range texts {
			if !strings.Contains(screen, text) {
				return false
			}
		}
		return true
	})
	if err != nil {
		t.Fatalf("waiting for %q: %v", texts, err)
	}
	t.Log("\n" + screen)
}

func (s *stage) attach(t *testing.T) {
	editor := s.client(t, "editor")
	call(t, editor, protocol.Submit, say("do:tool"))
	term, watcher := s.screen(t, nil, "attach", "Reviewer"), s.screen(t, nil, "attach", "reviewer", "--observe")
	shows(t, term, "reviewer claude-code", "idle", "> do:tool", "Running the tests.", "• Bash", "┆ 3 ┆ … 2 more", "That is done.")

	term.MustSubmit(t, "do:pause")
	shows(t, term, "editor has control; ctrl+t takes it", "> do:pause")
	term.MustPress(t, "C-t", "Enter")
	shows(t, term, "busy", "Reading the diff", "enter steer")
	term.MustPress(t, "Escape")
	shows(t, term, "the turn was interrupted", "idle")
	term.MustSubmit(t, "carry on")
	shows(t, term, "> carry on Looks good to me.", "idle")

	s.Must(t, "message", "ask", "reviewer", "--subject", "Release", "Is it safe to ship? do:escape")
	shows(t, term, "mail from owner: Release │ Is it safe to ship?", `before\x1b[2J\x1b]0;title\x07after`)

	term.MustSubmit(t, "do:guarded")
	shows(t, term, "waiting", "touch approved", "ctrl+y allow")
	term.MustDraft(t, "yes")
	term.MustPress(t, "C-c", "C-y")
	shows(t, term, "allowed", "idle")
	must.Pass(t, os.Remove(s.Workspace+"/approved"))

	term.MustSubmit(t, "do:question")
	shows(t, term, "Which colour? (Red / Blue)", "enter answer")
	term.MustSubmit(t, "Teal")
	s.Told(t, `"Which colour?"="Teal"`)
	shows(t, term, "answered: Teal", "idle")
	term.MustPress(t, "PageUp", "PageUp", "PageUp", "PageUp")
	shows(t, term, "> do:tool", "more below")

	shows(t, watcher, "only watching", "Which colour?", "idle")
	watcher.MustPress(t, "q")
	term.MustPress(t, "C-c")
	must.Pass(t, watcher.Wait(world.Context(t)))
	must.Pass(t, term.Wait(world.Context(t)))
	call(t, editor, protocol.AcquireControl, protocol.None{})
}

func (s *stage) attachPiped(t *testing.T) {
	ctx := world.Context(t)
	text, frames := s.Start("attach", "reviewer"), s.Start("attach", "reviewer", "--json")
	must.Pass(t, text.Stdout.Await(ctx, "> do:tool\n\n  Running the tests.\n"))
	must.Pass(t, frames.Stdout.Await(ctx, `"kind":"snapshot"`))
	s.Must(t, "message", "send", "reviewer", "do:pause")
	must.Pass(t, text.Stdout.Await(ctx, "│ do:pause\n\n  Reading the diff"))
	s.resume <- struct{}{}
	must.Pass(t, text.Stdout.Await(ctx, "Reading the diff took a while.\n"))
	must.Pass(t, frames.Stdout.Await(ctx, `"kind":"turn_succeeded"`))
	for _, running := range []*world.Running{text, frames} {
		must.Pass(t, running.Cmd.Process.Signal(syscall.SIGINT))
		must.Pass(t, running.Wait().Err())
	}
	for want, args := range map[int][]string{3: {"attach", "nobody"}, 2: {"top"}} {
		if result := s.Run(args...); result.Code != want {
			t.Errorf("want exit %d: %s", want, result)
		}
	}
}

func (s *stage) top(t *testing.T) {
	far := must.Get(linked.Name(world.ForTest(t), "ci", ""))(t)
	defer linked.Unwire(far)
	far.Must(t, "agent", "create", "builds")
	must.Pass(t, linked.Link(world.Context(t), s.machine, far))
	far.Must(t, "link", "allow", "laptop", "builds")
	s.Must(t, "agent", "create", "lead")

	term := s.screen(t, map[string]string{"NO_COLOR": "1"}, "top")
	shows(t, term, "supercode top laptop", "reviewer claude-code idle runtime", "builds@ci", "Nothing is stuck.", "owner → reviewer answered Release")
	far.Wire.Cut()
	shows(t, term, "builds@ci stale link")
	term.MustPress(t, "PageUp")

	term.MustPress(t, "Down", "Down", "Down")
	shows(t, term, "› reviewer")
	term.MustPress(t, "m")
	shows(t, term, "mail to reviewer")
	term.MustSubmit(t, "do:guarded")
	shows(t, term, "reviewer claude-code waiting", "<1m approval reviewer Bash:", "1 for you")
	term.MustPress(t, "Tab")
	shows(t, term, "$ supercode approve a-")
	term.MustPress(t, "Enter")
	shows(t, term, `"tool_name": "Bash"`, "y approve")
	term.MustPress(t, "y")
	shows(t, term, "approved a-", "Nothing is stuck.", "reviewer claude-code idle")
	must.Pass(t, os.Remove(s.Workspace+"/approved"))

	s.Must(t, "message", "send", "owner", "--as", "lead", "Ship it?\x1b[2J\nSecond line.")
	shows(t, term, `lead → owner stored Ship it?\x1b[2J`, "Nothing is stuck.")
	term.MustPress(t, "PageUp", "PageUp", "Tab", "Enter")
	shows(t, term, "thread of m-", "│ Second line.")
	term.MustPress(t, "m")
	shows(t, term, "reply to lead")
	term.MustSubmit(t, "Yes, ship it.")
	shows(t, term, "owner → lead", "│ Yes, ship it.")
	if inbox := world.MustJSON[[]bus.Message](t, s.World, "message", "inbox", "--as", "lead"); len(inbox) != 1 || inbox[0].InReplyTo == "" {
		t.Errorf("lead has %+v", inbox)
	}
	term.MustPress(t, "q")
	shows(t, term, "owner → lead delivered Yes, ship it.")
	term.MustPress(t, "Up", "Up")
	shows(t, term, "› reviewer")
	term.MustPress(t, "Enter")
	shows(t, term, "ctrl+c detach", "That is done.")
	term.MustPress(t, "C-c")
	shows(t, term, "› reviewer", "Yes, ship it.")

	s.Must(t, "daemon", "stop")
	shows(t, term, "waiting for the daemon")
	if status := s.Run("daemon", "status"); status.Code != 5 {
		t.Errorf("top started a daemon that was stopped: %s", status)
	}
	s.Must(t, "who")
	shows(t, term, "0 busy", "reviewer claude-code stopped")
	shows(t, s.screen(t, nil, "attach", "reviewer", "--observe"), "only watching", "That is done.", "stopped ──")
	if peer := must.Get(world.Until(world.Context(t), s.World, bus.FindPeer, bus.Target{Name: "reviewer"}, func(bus.Peer) bool { return true }))(t); peer.State != bus.SessionStopped {
		t.Errorf("an observer has made the agent %s", peer.State)
	}
	term.MustPress(t, "q")
	must.Pass(t, term.Wait(world.Context(t)))
}
