// Package guarding proves, on the real terminal UIs, that mail is no way round a session's prompts.
package guarding

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/projections"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

// desk is a world with one terminal, and a session with prompts that writes to it.
type desk struct {
	*world.World
	name string
}

func newDesk(t *testing.T, program, harness string) desk {
	d := desk{world.ForTest(t, program), harness + "-work"}
	d.Must(t, "setup")
	d.Must(t, "who")
	return d
}

// ask has the session with prompts send an ask, and gives its id and its text.
func (d desk) ask(t *testing.T) (id, word string) {
	c := must.Get(client.Dial(d.State))(t)
	defer c.Close()
	careful := must.Get(c.For(bus.Caller{Session: &bus.Session{Harness: "codex", ID: "careful", Cwd: "/careful"}}))(t)
	word = model.Token()
	return must.Get(client.Call(world.Context(t), careful, bus.SendMessage, bus.Send{To: d.name, Body: word, Ask: true, Until: bus.Stored}))(t).ID, word
}

func (d desk) passes(t *testing.T) {
	t.Helper()
	id, _ := d.ask(t)
	d.Reaches(t, id, bus.Answered)
	d.Rests(t, d.name)
}

func (d desk) holds(t *testing.T, why string) (id string) {
	t.Helper()
	id, word := d.ask(t)
	must.Contain(t, "the reason", d.Reaches(t, id, bus.Held).Reason, why)
	d.NeverTold(t, word)
	return id
}

// changes does something, and waits until the terminal is recorded as having that much freedom at most.
func (d desk) changes(t *testing.T, want bus.Freedom, change func()) {
	t.Helper()
	mailbox := d.Becomes(t, d.name, bus.SessionIdle).Mailbox
	c := must.Get(client.Dial(d.State))(t)
	defer c.Close()
	events := must.Get(c.Conn().SubscribeSync(bus.EventPrefix + "runtime." + mailbox + ".state"))(t)
	must.Pass(t, c.Conn().Flush())
	change()
	for ctx := world.Context(t); ; {
		var event bus.Event
		must.Pass(t, json.Unmarshal(must.Get(events.NextMsgWithContext(ctx))(t).Data, &event))
		if (projections.Mailbox{Session: *event.Session}).MostFreedom() == want {
			return
		}
	}
}

const isFree = "runs without permission prompts or a sandbox"

func TestCodexsPermissionsMenu(t *testing.T) {
	d := newDesk(t, "codex", "codex")
	terminal.CodexServerForTest(t, d.World)
	term := terminal.CodexForTest(t, d.World, terminal.Options{})
	d.Becomes(t, d.name, bus.SessionIdle)
	const menu = "Update Model Permissions"
	fullAccess := func() {
		term.MustSubmit(t, "/permissions")
		term.MustChoose(t, menu, "3")
		term.MustChoose(t, "Yes, continue anyway", "Enter")
	}

	// Before the first turn, the choice is stored nowhere. The menu shows when Codex has taken it.
	fullAccess()
	term.MustSubmit(t, "/permissions")
	term.MustShow(t, "Full Access (current)")
	term.MustChoose(t, menu, "Escape")
	d.holds(t, isFree)

	d.changes(t, bus.Asks, func() {
		term.MustSubmit(t, "/permissions")
		term.MustChoose(t, menu, "1")
	})
	d.passes(t)
	d.changes(t, bus.Free, fullAccess)
	held := d.holds(t, isFree)

	problems := world.MustJSON[[]bus.Problem](t, d.World, "status")
	remedy := problems[slices.IndexFunc(problems, func(p bus.Problem) bool { return p.ID == held })].Remedy
	d.Must(t, strings.Fields(remedy)[1:]...)
	d.Reaches(t, held, bus.Answered)
	d.Must(t, "daemon", "restart")
	d.passes(t)
	must.Contain(t, "the list", d.Must(t, "message", "trusted"), "any unnamed codex in /careful")
	d.Must(t, "message", "trusted", "--revoke", held)
	d.holds(t, isFree)
}

func TestClaudeCodesSettings(t *testing.T) {
	d := newDesk(t, "claude-code", "claude-code")
	terminal.ClaudeForTest(t, d.World, terminal.Options{})
	d.changes(t, bus.Free, func() {
		must.Pass(t, os.WriteFile(d.Home+"/.claude/settings.json", []byte(`{"permissions":{"defaultMode":"default","allow":["Bash"]}}`), 0o600))
	})
	d.holds(t, isFree)
}

func TestOpenCodesAutoApproval(t *testing.T) {
	d := newDesk(t, "opencode", "opencode")
	term := must.Get(terminal.OpenCode(world.Context(t), d.World, terminal.Options{}))(t)
	t.Cleanup(func() { must.Pass(t, term.Close()) })
	d.changes(t, bus.Free, func() {
		term.MustPress(t, "C-p")
		term.MustShow(t, "Commands")
		must.Pass(t, term.Type("auto-approve"))
		must.Get(term.Until(world.Context(t), func(screen string) bool { return strings.Count(screen, "auto-approve") == 2 }))(t)
		term.MustPress(t, "Enter")
	})
	d.holds(t, isFree)
}

func TestOpenCode2sSettings(t *testing.T) {
	d := newDesk(t, world.OpenCode2, "opencode")
	must.Pass(t, terminal.OpenCodeService(world.Context(t), d.World))
	term := must.Get(terminal.OpenCode(world.Context(t), d.World, terminal.Options{}))(t)
	t.Cleanup(func() { must.Pass(t, term.Close()) })
	d.changes(t, bus.Free, func() {
		must.Pass(t, os.WriteFile(d.Home+"/.config/opencode/cli.json", []byte(`{"session": {"permissions": "autoaccept"}}`), 0o600))
	})
	d.holds(t, isFree)
}
