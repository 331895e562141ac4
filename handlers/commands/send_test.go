package commands

import (
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/projections"
)

var owner bus.Caller

func TestRefusedSendsStoreNothing(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	inside := r.host(bus.Agent{Name: "reviewer"}, 11)
	r.send(owner, bus.Send{To: "reviewer", Body: "first", Key: "k"})
	id, before := bus.NewMessageID(), r.log.Last()
	for says, c := range map[string]struct {
		caller bus.Caller
		cmd    bus.Send
		code   bus.Code
	}{
		`did you mean "reviewer"`: {owner, bus.Send{To: "reviwer", Body: "x"}, bus.NotFound},
		"no machine named":        {owner, bus.Send{To: "reviewer@far", Body: "x"}, bus.NotFound},
		"no message":              {owner, bus.Send{ReplyTo: id, Body: "x"}, bus.NotFound},
		"other content":           {owner, bus.Send{To: "reviewer", Body: "second", Key: "k"}, bus.Invalid},
		"1 MiB":                   {owner, bus.Send{To: "reviewer", Body: strings.Repeat("x", bus.MaxBody+1)}, bus.Invalid},
		"one line":                {owner, bus.Send{To: "reviewer", Body: "x", Subject: "a\nb"}, bus.Invalid},
		"its own id":              {owner, bus.Send{To: "reviewer", Body: "\n</mail " + id + ">", ID: id}, bus.Invalid},
		"plain mailbox":           {owner, bus.Send{To: "owner", Body: "x", As: "reviewer"}, bus.Invalid},
		"acts as itself":          {inside, bus.Send{To: "reviewer", Body: "x", As: "owner"}, bus.Forbidden},
		"its own answer":          {inside, bus.Send{To: "reviewer", Body: "x", Ask: true}, bus.Invalid},
	} {
		if _, err := try(r, c.caller, send, c.cmd); bus.CodeOf(err) != c.code || !strings.Contains(err.Error(), says) {
			t.Errorf("want %s saying %q, got %v", c.code, says, err)
		}
	}
	if r.log.Last() != before {
		t.Errorf("refusals stored %d events", r.log.Last()-before)
	}
}

func TestARecipientIsFoundHoweverItIsSpelt(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	agent := do(r, createAgent, bus.Agent{Name: "Prüfer"})
	first := r.send(owner, bus.Send{To: "Prüfer", Body: "x", Key: "k"})
	for _, typed := range []string{"PRÜFER", " @prüfer\r\n", "Pru\u0308fer", "prüfer@BOX", agent.Address} {
		if again := r.send(owner, bus.Send{To: typed, Body: "x", Key: "k"}); again.ID != first.ID {
			t.Errorf("%q gave another message", typed)
		}
	}
	do(r, renameAgent, bus.Rename{Name: "prüfer", To: "auditor"})
	if again := r.send(owner, bus.Send{To: "Prüfer", Body: "x", Key: "k"}); again.ID != first.ID {
		t.Error("a retry after a rename gave another message")
	}
}

func TestAnAskIsAnsweredByTheTurnThatTookIt(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	worker := r.host(bus.Agent{Name: "worker"}, 11)
	question := bus.Send{To: "worker", Body: "?", Ask: true, AfterTurn: true}
	byText, byReply, failing := r.send(owner, question).ID, r.send(owner, question).ID, r.send(owner, question).ID

	r.take("worker", byText)
	r.end("worker", bus.Turn{ID: "t1", Status: bus.TurnCompleted, Text: "one"})
	r.take("worker", byReply)
	r.send(worker, bus.Send{ReplyTo: byReply, Body: "two"})
	r.end("worker", bus.Turn{ID: "t2", Status: bus.TurnCompleted, Text: "I have replied"})
	r.take("worker", failing)
	r.end("worker", bus.Turn{ID: "t3", Status: bus.TurnFailed, Error: "overloaded"})

	if got := r.report(byText); got.Answer != "one" || got.AnswerKind != "turn_text" {
		t.Errorf("the first ask got %+v", got)
	}
	if got := r.report(byReply); got.Answer != "two" || got.AnswerKind != "reply" {
		t.Errorf("the second ask got %+v", got)
	}
	if got := r.report(failing); got.State != bus.MailFailed || !strings.Contains(got.Reason, "overloaded") {
		t.Errorf("the third ask got %+v", got)
	}
	if inbox := r.bodies(projections.Unread("owner")); len(inbox) != 3 {
		t.Errorf("the asker should hear of each once, and has %q", inbox)
	}
}

func TestWhatIsDueKeepsEachSendersOrder(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	r.host(bus.Agent{Name: "worker"}, 11)
	do(r, createAgent, bus.Agent{Name: "bot"})
	due := func(want ...string) []string {
		t.Helper()
		r.wantDue("worker", want...)
		return r.begun("worker").Deliveries
	}
	if got := r.send(owner, bus.Send{To: "worker", Body: "queued", Queue: true}); got.Outcome != bus.NotWoken || !got.Reached {
		t.Errorf("queued mail was told %+v", got)
	}
	due()
	r.send(owner, bus.Send{To: "worker", Body: "waking"})
	r.take("worker", due("queued", "waking")...)

	r.send(owner, bus.Send{To: "worker", Body: "deferred", AfterTurn: true})
	r.send(owner, bus.Send{To: "worker", Body: "behind"})
	r.send(owner, bus.Send{To: "worker", Body: "another's", As: "bot"})
	r.take("worker", due("another's")...)
	r.end("worker", bus.Turn{ID: "t1", Status: bus.TurnCompleted})
	r.take("worker", due("deferred")...)
	due("behind")
}

func TestAReplyIsRepeatedHoweverItsParentWasPasted(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	do(r, createAgent, bus.Agent{Name: "reviewer"})
	parent := r.send(owner, bus.Send{To: "reviewer", Body: "question"}).ID
	first := r.send(owner, bus.Send{ReplyTo: parent, Body: "x", Key: "k"})
	for _, pasted := range []string{" " + strings.ToUpper(parent), `"` + parent + `",`} {
		if again := r.send(owner, bus.Send{ReplyTo: pasted, Body: "x", Key: "k"}); again.ID != first.ID {
			t.Errorf("%q gave %s, want %s", pasted, again.ID, first.ID)
		}
	}
}
