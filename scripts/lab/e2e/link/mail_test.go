package link

import (
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/linked"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

const hopLimit = 4

func TestMail(t *testing.T) {
	t.Parallel()
	n := newTrio(t, "hop_limit = 4\n")
	n.east.Must(t, "agent", "create", "lead")
	n.west.Must(t, "agent", "create", "Prüfer")
	n.west.Must(t, "agent", "create", "worker")
	n.west.Must(t, "agent", "create", "private")
	must.Step(t, "only what is open", n.allowing)
	must.Step(t, "there and back", n.roundTrip)
	must.Step(t, "a full body", n.fullBody)
	must.Step(t, "a loop", n.loop)
	must.Step(t, "a deleted recipient", n.deleted)
	must.Step(t, "cut off", n.cutOff)
	must.Step(t, "revoked", n.revoked)
}

func (n trio) allowing(t *testing.T) {
	exits(t, n.east, 3, "the others are hub, west", "message", "send", "worker@north", "hello")
	exits(t, n.west, 3, "no machine named", "link", "allow", "north", "worker")
	n.west.Must(t, "link", "allow", "East", "@Worker", "prüfer", "private")
	shows(t, n.east, "private@west", "Prüfer@west", "worker@west")
	n.west.Must(t, "link", "allow", "east", "private", "--remove")
	shows(t, n.east, "Prüfer@west", "worker@west")
	shows(t, n.hub)
	exits(t, n.east, 3, `did you mean "Prüfer@west"`, "message", "send", "prüfer", "hello")
	exits(t, n.east, 2, "another machine", "agent", "delete", "worker@west")

	closed, absent := mail(t, n.east, 5, "send", "private@west", "hello", "--as", "lead"), mail(t, n.east, 5, "send", "nobody@west", "hello", "--as", "lead")
	if strings.Replace(closed.Reason, "private", "nobody", 1) != absent.Reason || !strings.Contains(absent.Reason, "link allow east") {
		t.Errorf("a closed name gives %q, and one that does not exist %q", closed.Reason, absent.Reason)
	}
	if notices := inbox(t, n.east, "lead"); len(notices) != 2 || notices[0].InReplyTo != closed.ID || notices[1].InReplyTo != absent.ID {
		t.Errorf("the sender heard %+v", notices)
	}
	mail(t, n.east, 5, "send", "sc:west:agent:private", "hello")
	n.east.Must(t, "dismiss", "--all")
	mail(t, n.hub, 5, "send", "worker@west", "hello")
	if got := slices.Concat(inbox(t, n.west, "private"), inbox(t, n.west, "worker")); len(got) > 0 {
		t.Errorf("refused mail was stored: %+v", got)
	}
}

func (n trio) roundTrip(t *testing.T) {
	send := []string{"send", "PRÜFER@West", "look", "--as", "lead", "--key", "k", "--subject", "a title", "--queue"}
	sent := mail(t, n.east, 0, send...)
	if sent.State != bus.Handed || sent.Outcome != bus.Forwarded || sent.To != "sc:west:agent:pr-fer" || mail(t, n.east, 0, send...).ID != sent.ID {
		t.Errorf("send gave %+v", sent)
	}
	exits(t, n.east, 2, "cannot be withdrawn", "message", "cancel", sent.ID)
	if stuck := world.MustJSON[[]bus.Problem](t, n.east.World, "status"); len(stuck) > 0 {
		t.Errorf("mail in a plain mailbox is stuck: %+v", stuck)
	}
	got := inbox(t, n.west, "prüfer")
	if len(got) != 1 || got[0].ID != sent.ID || got[0].From != "sc:east:agent:lead" || got[0].FromName != "lead@east" || got[0].Subject != "a title" || got[0].Mode != bus.Queue {
		t.Fatalf("the recipient has %+v", got)
	}
	n.east.Reaches(t, sent.ID, bus.Delivered)

	// Nothing is open to west, which can answer all the same, even under another name.
	asking := n.east.Start("message", "ask", "worker@west", "ready?", "--as", "lead")
	question := world.MustJSON[[]bus.Message](t, n.west.World, "message", "inbox", "--wait", "--as", "worker")[0]
	mail(t, n.west, 5, "send", "lead@east", "unasked")
	n.east.Must(t, "agent", "rename", "lead", "chief")
	mail(t, n.west, 0, "reply", question.ID, "yes", "--as", "worker")
	n.east.Must(t, "agent", "rename", "chief", "lead")
	if answered := asking.Wait(); !question.Ask || strings.TrimSpace(answered.Stdout) != "yes" {
		t.Errorf("%+v was answered with %v", question, answered)
	}
	for _, m := range []*linked.Machine{n.east, n.west} {
		if thread := world.MustJSON[[]bus.Message](t, m.World, "message", "thread", question.ID); len(thread) != 2 || thread[0].State != bus.Answered {
			t.Errorf("the thread on %s is %+v", m.Name, thread)
		}
	}
	inbox(t, n.east, "lead")
}

func (n trio) fullBody(t *testing.T) {
	body := strings.Repeat("x", bus.MaxBody-5) + "\x01é\r\n"
	must.Pass(t, n.east.RunInput(body, "message", "send", "worker@west", "--until", "handed").Err())
	if got := inbox(t, n.west, "worker"); len(got) != 1 || got[0].Body != body {
		t.Errorf("%d messages came, or the body changed", len(got))
	}
}

func (n trio) loop(t *testing.T) {
	id := mail(t, n.east, 0, "send", "worker@west", "again", "--as", "lead").ID
	sides, names := []*linked.Machine{n.west, n.east}, []string{"worker", "lead"}
	for hop := range hopLimit {
		id = mail(t, sides[hop%2], 0, "reply", id, "again", "--as", names[hop%2]).ID
	}
	held := mail(t, n.west, 4, "reply", id, "again", "--as", "worker")
	if held.State != bus.Held || !strings.Contains(held.Reason, "no input from a person") {
		t.Fatalf("past the limit, reply gave %+v", held)
	}
	exits(t, n.east, 3, "no message", "message", "show", held.ID)
	n.west.Must(t, "message", "release", held.ID)
	n.west.Reaches(t, held.ID, bus.Handed)
	mail(t, n.east, 0, "reply", held.ID, "again", "--as", "lead")
	inbox(t, n.east, "lead")
}

func (n trio) deleted(t *testing.T) {
	id := n.east.Ask(t, "prüfer@west", "there?", "--as", "lead")
	n.east.Reaches(t, id, bus.Handed)
	n.west.Must(t, "agent", "delete", "prüfer")
	failed := n.east.Reaches(t, id, bus.MailFailed)
	shows(t, n.east, "worker@west")
	if notices := inbox(t, n.east, "lead"); len(notices) != 1 || !strings.Contains(notices[0].Body, "was deleted") || failed.AnswerID != notices[0].ID {
		t.Errorf("of %+v, the sender heard %+v", failed, notices)
	}
}

func (n trio) cutOff(t *testing.T) {
	inbox(t, n.west, "worker")
	n.west.Wire.Cut()
	shows(t, n.east, "worker@west?")
	must.Pass(t, n.east.KillDaemon())
	exits(t, n.east, 0, "stale: west is out of reach", "who")
	must.Pass(t, n.east.Sees(world.Context(t), bus.Down, n.west))

	var ids []string
	for range 3 {
		sent := mail(t, n.east, 4, "send", "worker@west", "later")
		if ids = append(ids, sent.ID); sent.State != bus.Stored || sent.Outcome != bus.OutcomeWaiting || !strings.Contains(sent.Reason, "waiting") {
			t.Fatalf("with the link down, send gave %+v", sent)
		}
	}
	n.east.Must(t, "message", "cancel", ids[1])
	if links := world.MustJSON[[]bus.LinkStatus](t, n.east.World, "link", "list"); links[1].State != bus.Down || links[1].Backlog != 2 {
		t.Errorf("the links are %+v", links)
	}
	mail(t, n.west, 0, "send", "private", "alone")

	n.west.Wire.Mend()
	n.east.Reaches(t, ids[2], bus.Handed)
	shows(t, n.east, "worker@west")
	if got := inbox(t, n.west, "worker"); len(got) != 2 || got[0].ID != ids[0] || got[1].ID != ids[2] {
		t.Errorf("once the link returned, the recipient had %+v", got)
	}
}

func (n trio) revoked(t *testing.T) {
	must.Pass(t, linked.AllUp(world.Context(t), n.all()...))
	id := n.east.Ask(t, "worker@west", "there?", "--as", "lead")
	n.east.Reaches(t, id, bus.Handed)
	exits(t, n.east, 2, "not the hub", "link", "revoke", "west")
	n.hub.Must(t, "link", "revoke", "west")
	must.Pass(t, n.west.Sees(world.Context(t), bus.Down, n.hub, n.east))
	if failed := n.east.Reaches(t, id, bus.MailFailed); !strings.Contains(failed.Reason, "link to west ended") {
		t.Errorf("the open ask is %+v", failed)
	}
	shows(t, n.east)
	exits(t, n.hub, 3, "no machine named", "message", "send", "worker@west", "hello")
	exits(t, n.west, 5, "revoked", "link", "join", n.west.Token)
	waiting := mail(t, n.west, 4, "reply", id, "yes", "--as", "worker")

	exits(t, n.west, 0, "failed with the link: 1", "link", "leave")
	n.west.Reaches(t, waiting.ID, bus.MailFailed)
	n.west.Must(t, "link", "join", strings.TrimSpace(n.hub.Must(t, "link", "invite", "west")))
	must.Pass(t, linked.AllUp(world.Context(t), n.all()...))
	mail(t, n.east, 5, "send", "worker@west", "what was open before is not")
}
