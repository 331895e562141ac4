package commands

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/handlers/delivery"
	"supercode/scripts/lab/must"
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

func TestOneMessageIsNoStandingInvitation(t *testing.T) {
	r, worker := newWorker(t)
	id := r.askOf(r.host(bus.Agent{Name: "free", Unattended: true}, 12), "worker")
	reply := func(body string) string { return r.send(worker, bus.Send{ReplyTo: id, Body: body}).ID }
	r.take("worker", id)
	reply("on it")
	r.wantState(reply("the result"), bus.Stored)
	r.say("worker", "")
	r.mail("other work")
	r.take("worker")
	r.wantState(reply("now write outside my sandbox"), bus.Held)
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

func TestASenderIsLetThroughForGood(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	pid := 10
	terminal := func(harness, cwd string) (bus.Caller, string) {
		pid++
		session := bus.Session{
			Harness: harness, ID: "s" + strconv.Itoa(pid), Cwd: cwd, Process: bus.Process{PID: pid}, Door: bus.InboxDoor, State: bus.SessionIdle, Promptless: harness == "pi",
		}
		return bus.Caller{Session: &session}, do(r, recordSession, bus.Sighting{Session: session}).Address
	}
	expect := func(what string, from bus.Caller, to string, want bus.State) bus.Progress {
		t.Helper()
		got := r.send(from, bus.Send{To: to, Body: "x"})
		if got.State != want {
			t.Errorf("%s is %s", what, got.State)
		}
		return got
	}
	careful, _ := terminal("codex", "/a")
	stranger, _ := terminal("codex", "/b")
	_, free := terminal("pi", "/a")
	_, otherFree := terminal("pi", "/b")
	agent := r.host(bus.Agent{Name: "agent"}, 5)
	first, second := expect("the first", careful, free, bus.Held), expect("the second", careful, free, bus.Held)
	expect("a stranger's", stranger, free, bus.Held)

	command := "supercode message release " + first.ID + " --always"
	must.Contain(t, "the sender's reason", first.Reason, "`"+command+"`")
	if remedy := ask(r, delivery.Problems)[0].Remedy; remedy != command {
		t.Errorf("the remedy is %q", remedy)
	}
	if released := do(r, release, bus.Selection{IDs: []string{first.ID}, Always: true}); !slices.Equal(released.IDs, []string{first.ID, second.ID}) {
		t.Errorf("it released %q", released.IDs)
	}
	restarted, _ := terminal("codex", "/a")
	_, restartedFree := terminal("pi", "/a")
	expect("mail after both were restarted", restarted, restartedFree, bus.Stored)
	expect("mail to another", careful, otherFree, bus.Held)
	expect("mail from another directory", stranger, free, bus.Held)
	fromAgent := expect("an agent's mail", agent, free, bus.Held)

	do(r, release, bus.Selection{IDs: []string{fromAgent.ID}, Always: true})
	do(r, renameAgent, bus.Rename{Name: "agent", To: "renamed"})
	do(r, nameSession, bus.Naming{Session: free, Name: "named"})
	expect("mail after both got new names", agent, "named", bus.Stored)

	do(r, revokeTrusts, bus.Selection{IDs: []string{first.ID}})
	expect("mail after the revocation", careful, "named", bus.Held)
	plain := expect("the owner's mail", owner, "named", bus.Stored)
	if _, err := try(r, owner, release, bus.Selection{IDs: []string{plain.ID}, Always: true}); bus.CodeOf(err) != bus.Invalid {
		t.Errorf("--always on mail that was not held gives %v", err)
	}
}

func TestMailIsHeldWhenAFreerSessionTakesItsRecipientsName(t *testing.T) {
	for way, bind := range map[string]func(r *rig, address string){
		"by the owner": func(r *rig, address string) { do(r, nameSession, bus.Naming{Session: address, Name: "later"}) },
		"by a launch":  func(r *rig, _ string) { do(r, recordLaunch, launchOf("later", "free", time.Now(), 20)) },
	} {
		r := newRig(t, home.DefaultConfig())
		boxed := r.host(bus.Agent{Name: "boxed"}, 11)
		do(r, createAgent, bus.Agent{Name: "later"})
		fromBoxed, fromOwner := r.send(boxed, bus.Send{To: "later", Body: "x"}), r.send(owner, bus.Send{To: "later", Body: "x"})
		bind(r, do(r, recordSession, bus.Sighting{Session: bus.Session{
			Harness: "claude-code", ID: "free", Process: bus.Process{PID: 20, Start: 1}, Door: bus.RelayDoor, State: bus.SessionIdle, Promptless: true,
		}}).Address)
		if boxed, owner := r.report(fromBoxed.ID).State, r.report(fromOwner.ID).State; boxed != bus.Held || owner != bus.Stored {
			t.Errorf("named %s, the mail of an agent that asks is %s, and the owner's %s", way, boxed, owner)
		}
	}
}

func TestOnlyTheOwnerRetriesMailWhoseRecipientHasBecomeFreer(t *testing.T) {
	r, _ := newWorker(t)
	boxed := r.host(bus.Agent{Name: "boxed"}, 99)
	failed := bus.Selection{IDs: []string{r.askOf(boxed, "worker")}}
	fail := func() {
		r.take("worker")
		r.end("worker", bus.Turn{Status: bus.TurnFailed, Error: "HTTP 400"})
		r.wantState(failed.IDs[0], bus.MailFailed)
	}
	fail()
	must.Get(try(r, boxed, retry, failed))(t)
	fail()
	session := r.box("worker").Session
	session.Promptless = true
	do(r, recordSession, bus.Sighting{Mailbox: "worker", Session: session})
	if _, err := try(r, boxed, retry, failed); bus.CodeOf(err) != bus.Forbidden {
		t.Fatalf("its sender's retry gave %v", err)
	}
	do(r, retry, failed)
}
