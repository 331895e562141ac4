package commands

import (
	"strconv"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/home"
)

func TestARingStopsAtTheHopLimitUntilReleased(t *testing.T) {
	config := home.DefaultConfig()
	config.HopLimit = 7
	r := newRig(t, config)
	ring := []string{"a", "b", "c"}
	var callers []bus.Caller
	for i, name := range ring {
		callers = append(callers, r.host(bus.Agent{Name: name}, 11+i))
	}
	at := 0
	// spin passes mail round until some is held, and counts what got through.
	spin := func(last bus.Progress) (bus.Progress, int) {
		passed := -1
		for ; last.State != bus.Held && passed < 100; passed++ {
			r.take(ring[at%3], last.ID)
			last = r.send(callers[at%3], bus.Send{To: ring[(at+1)%3], Body: "thanks"})
			r.end(ring[at%3], bus.Turn{Status: bus.TurnCompleted})
			at++
		}
		return last, passed
	}
	held, passed := spin(r.send(owner, bus.Send{To: "a", Body: "go"}))
	if passed != 7 || held.Reached {
		t.Fatalf("%d hops passed, then %+v", passed, held)
	}
	do(r, release, bus.Selection{Name: held.ToName})
	if _, passed := spin(bus.Progress{ID: held.ID}); passed != 7 {
		t.Errorf("after a release, %d hops passed", passed)
	}
}

func TestTheRateLimitIsForOneSessionToOneRecipient(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	chatty := r.host(bus.Agent{Name: "chatty"}, 11)
	r.host(bus.Agent{Name: "worker"}, 12)
	for i := range 61 {
		if got := r.send(chatty, bus.Send{To: "worker", Body: "x"}); (got.State == bus.Held) != (i == 60) {
			t.Fatalf("message %d is %s", i+1, got.State)
		}
		if got := r.send(owner, bus.Send{To: "worker", Body: "x"}); got.State != bus.Stored {
			t.Fatalf("the owner's message %d is %s", i+1, got.State)
		}
	}
	if got := r.send(chatty, bus.Send{To: "owner", Body: "x"}); got.State != bus.Stored {
		t.Errorf("mail to somebody else is %s", got.State)
	}
}

func TestWhoseMailAnAgentWithoutPromptsTakes(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	free := r.host(bus.Agent{Name: "free", Unattended: true, AcceptFrom: []string{"@Lead", "later"}}, 11)
	alike := r.host(bus.Agent{Name: "alike", Unattended: true}, 12)
	lead := r.host(bus.Agent{Name: "lead"}, 13)
	boxed := r.host(bus.Agent{Name: "boxed"}, 14)
	own := r.send(free, bus.Send{To: "boxed", Body: "?"}).ID
	anothers := r.send(free, bus.Send{To: "lead", Body: "?"}).ID
	for what, c := range map[string]struct {
		caller  bus.Caller
		replyTo string
		want    bus.State
	}{
		"a plain mailbox":             {owner, "", bus.Stored},
		"an agent like it":            {alike, "", bus.Stored},
		"an accepted name":            {lead, "", bus.Stored},
		"an answer to its own":        {boxed, own, bus.Stored},
		"a sandboxed agent":           {boxed, "", bus.Held},
		"a reply to what another got": {boxed, anothers, bus.Held},
	} {
		if got := r.send(c.caller, bus.Send{To: "free", ReplyTo: c.replyTo, Body: "x"}); got.State != c.want {
			t.Errorf("mail from %s is %s", what, got.State)
		}
	}

	stranger := bus.Caller{Session: &bus.Session{Harness: "codex", ID: "t", Promptless: true}}
	r.Greet(t.Context(), stranger)
	if _, err := try(r, stranger, nameSession, bus.Naming{Name: "later"}); bus.CodeOf(err) != bus.Forbidden {
		t.Errorf("a session took an accepted name for itself: %v", err)
	}
	if got := r.send(stranger, bus.Send{To: "free", Body: "x"}); got.State != bus.Held {
		t.Errorf("mail from a session that calls itself promptless is %s", got.State)
	}
}

func TestMailIsHeldWhenItsRecipientTurnsOutToHaveNoPrompts(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	boxed := r.host(bus.Agent{Name: "boxed"}, 11)
	do(r, createAgent, bus.Agent{Name: "free", Harness: "opencode", Cwd: "/project"})
	fromBoxed, fromOwner := r.send(boxed, bus.Send{To: "free", Body: "x"}), r.send(owner, bus.Send{To: "free", Body: "x"})
	do(r, recordSession, bus.Sighting{Mailbox: "free", Session: bus.Session{Harness: "opencode", ID: "s", Door: bus.RuntimeDoor, State: bus.SessionIdle, Promptless: true}})
	if boxed, owner := r.report(fromBoxed.ID).State, r.report(fromOwner.ID).State; boxed != bus.Held || owner != bus.Stored {
		t.Errorf("the sandboxed agent's mail is %s, and the owner's %s", boxed, owner)
	}
}

func TestMailToATerminalWithMoreFreedomIsHeld(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	var callers []bus.Caller
	var addresses []string
	for level := range bus.Free + 1 {
		session := bus.Session{
			Harness: "codex", ID: "s" + strconv.Itoa(int(level)), Process: bus.Process{PID: 11 + int(level)}, Door: bus.AppServerDoor, State: bus.SessionIdle,
			Promptless: level > bus.Asks, Sandboxed: level < bus.Free,
		}
		addresses = append(addresses, do(r, recordSession, bus.Sighting{Session: session}).Address)
		callers = append(callers, bus.Caller{Session: &session})
	}
	for from, caller := range callers {
		for to, address := range addresses {
			if got := r.send(caller, bus.Send{To: address, Body: "x"}); (got.State == bus.Held) != (to > from) {
				t.Errorf("mail from one that %s to one that %s is %s", bus.Freedom(from), bus.Freedom(to), got.State)
			}
		}
	}
}
