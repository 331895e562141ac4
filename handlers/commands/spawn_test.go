package commands

import (
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/handlers/delivery"
	"supercode/handlers/harness/all"
	"supercode/projections"
	"supercode/scripts/lab/must"
)

func (r *rig) trySpawn(by bus.Caller, cmd bus.Spawn) (bus.Spawned, error) {
	return try(r, by, spawner{all.Find}.record, bus.PreparedSpawn{Spawn: cmd, Cwd: "/project"})
}

func (r *rig) spawn(by bus.Caller, cmd bus.Spawn) bus.Spawned {
	r.t.Helper()
	return must.Get(r.trySpawn(by, cmd))(r.t)
}

// started records that a worker's harness runs, and gives the caller inside it.
func (r *rig) started(mailbox string, pid int, promptless bool) bus.Caller {
	do(r, recordSession, bus.Sighting{Mailbox: mailbox, Session: bus.Session{
		Harness: "codex", ID: "s-" + mailbox, Process: bus.Process{PID: pid}, Door: bus.RuntimeDoor, State: bus.SessionIdle, Steers: true, Promptless: promptless,
	}})
	return bus.Caller{Ancestors: []int{pid}}
}

// mayWork reports whether the mailer is asked to start a worker, or to give it something.
func (r *rig) mayWork(mailbox string) bool {
	return ask(r, func(v *projections.View) bool {
		_, effects := delivery.Step(delivery.World{View: v, Now: r.Now(), Claimed: func(string) bool { return false }}, mailbox, bus.Observation{Kind: bus.SawTime})
		return effects.Start || effects.Attempt != nil
	})
}

// workThrough has a started agent take what it is being given, and end its turn.
func (r *rig) workThrough(mailbox string, tokens int64) {
	attempt := must.Get(r.store.Mailbox(mailbox))(r.t).Delivery.Attempts[0].ID
	do(r, observe, bus.Observations{Mailbox: mailbox, Seen: []bus.Observation{
		{Kind: bus.SawAccepted, Attempt: attempt, Outcome: bus.Started}, {Kind: bus.SawTurnBegin, Turn: &bus.Turn{}},
		{Kind: bus.SawInput, Attempt: attempt}, {Kind: bus.SawModel},
		{Kind: bus.SawTurnEnd, Turn: &bus.Turn{Status: bus.TurnCompleted, Text: "done", Tokens: bus.Tokens{Input: tokens}}},
	}})
}

func TestASpawnIsWholeAndMakesNoTwin(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	lead, other := r.host(bus.Agent{Name: "lead", Model: "big"}, 10), r.host(bus.Agent{Name: "other"}, 11)
	cmd := bus.Spawn{Name: "w", Task: "work"}
	first, again := r.spawn(lead, cmd), r.spawn(lead, cmd)
	if worker := must.Get(r.store.Mailbox("w"))(t).Agent; again.ID != first.ID || !again.Repeated || worker.Parent != "lead" || worker.Harness != "codex" || worker.Model != "big" {
		t.Fatalf("%+v, then %+v, made %+v", first, again, worker)
	}
	do(r, recall, bus.Recall{Mailbox: "w", Why: "stopped"})
	if retried := r.spawn(lead, cmd); retried.ID == first.ID || r.spawn(lead, cmd).ID != retried.ID {
		t.Errorf("a failed task was not asked again once: %+v", retried)
	}
	for want, refused := range map[string]struct {
		by  bus.Caller
		cmd bus.Spawn
	}{
		"your worker already": {lead, bus.Spawn{Name: "W", Task: "other work"}},
		"exists already":      {other, cmd},
		"the owner's":         {lead, bus.Spawn{Name: "x", Task: "work", Settings: &bus.Agent{Args: []string{"--yolo"}}}},
		"body is empty":       {lead, bus.Spawn{Name: "x"}},
		"no harness is named": {lead, bus.Spawn{Name: "x", Task: "work", Harness: "vi"}},
	} {
		before := r.log.Last()
		if _, err := r.trySpawn(refused.by, refused.cmd); err == nil || !strings.Contains(err.Error(), want) || r.log.Last() != before {
			t.Errorf("want %q and no event, got %v", want, err)
		}
	}
}

func TestOnlyItsParentManagesAWorker(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	lead, other := r.host(bus.Agent{Name: "lead"}, 10), r.host(bus.Agent{Name: "other"}, 11)
	r.spawn(lead, bus.Spawn{Name: "child", Task: "work"})
	child := r.started("child", 12, false)
	r.spawn(child, bus.Spawn{Name: "grandchild", Task: "work"})
	if _, err := r.trySpawn(r.started("grandchild", 13, false), bus.Spawn{Name: "deep", Task: "work"}); err == nil || !strings.Contains(err.Error(), "max_depth") {
		t.Errorf("a spawn past the depth gave %v", err)
	}
	for _, c := range []struct {
		by     bus.Caller
		target string
		want   bus.Code
	}{{lead, "child", ""}, {bus.Caller{}, "grandchild", ""}, {other, "child", bus.Forbidden}, {child, "lead", bus.Forbidden}, {lead, "grandchild", bus.Forbidden}} {
		_, managing := try(r, c.by, findManaged, bus.Target{Name: c.target})
		_, interrupting := try(r, c.by, send, bus.Send{To: c.target, Body: "stop", Interrupt: true})
		if bus.CodeOf(managing) != c.want || bus.CodeOf(interrupting) != c.want {
			t.Errorf("%v on %s: %v, and %v", c.by, c.target, managing, interrupting)
		}
	}
}

func TestOneYesCoversATeam(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	lead, other := r.host(bus.Agent{Name: "lead"}, 10), r.host(bus.Agent{Name: "other"}, 11)
	r.spawn(lead, bus.Spawn{Name: "free", Task: "work", Harness: "pi"})
	r.spawn(lead, bus.Spawn{Name: "surprise", Task: "work"})
	r.started("surprise", 12, true) // its harness's own settings have no prompts
	approvals := ask(r, (*projections.View).Approvals)
	if len(approvals) != 2 || r.mayWork("free") || r.mayWork("surprise") {
		t.Fatalf("the workers do not wait for %+v", approvals)
	}
	for _, problem := range ask(r, delivery.Problems) {
		if problem.Agent != "lead" && !strings.HasPrefix(problem.Remedy, "supercode approv") {
			t.Errorf("status offers %q for what only lacks a yes", problem.Remedy)
		}
	}
	do(r, recordConsent, bus.Verdict{ID: approvals[0].ID, Decision: bus.Allow})
	r.spawn(lead, bus.Spawn{Name: "later", Task: "work", Unattended: true})
	if !r.mayWork("free") || !r.mayWork("surprise") || !r.mayWork("later") || len(ask(r, (*projections.View).Approvals)) > 0 {
		t.Fatal("the yes did not cover the team")
	}
	if own, foreign := r.send(lead, bus.Send{To: "free", Body: "more"}), r.send(other, bus.Send{To: "free", Body: "more"}); own.State != bus.Stored || foreign.State != bus.Held {
		t.Errorf("its parent's mail is %s, and another's %s", own.State, foreign.State)
	}
	task := r.spawn(other, bus.Spawn{Name: "refused", Task: "work", Unattended: true})
	do(r, recordConsent, bus.Verdict{ID: ask(r, (*projections.View).Approvals)[0].ID, Decision: bus.Deny, Text: "not today"})
	if report := r.report(task.ID); report.State != bus.MailFailed || !strings.Contains(report.Reason, "not today") {
		t.Errorf("after a no the task is %+v", report)
	}
}

func TestWorkersWaitTheirTurn(t *testing.T) {
	config := home.DefaultConfig()
	config.MaxWorkers = 1
	r := newRig(t, config)
	lead := r.host(bus.Agent{Name: "lead"}, 10)
	r.spawn(lead, bus.Spawn{Name: "first", Task: "work"})
	second := r.spawn(lead, bus.Spawn{Name: "second", Task: "work"})
	r.spawn(lead, bus.Spawn{Name: "a-third", Task: "work"})
	if !r.mayWork("first") || r.mayWork("second") || !strings.Contains(second.Reason, "max_workers") {
		t.Fatalf("the second does not wait: %+v", second)
	}
	first := r.started("first", 11, false)
	if r.mayWork("second") {
		t.Fatal("the second starts while the first works")
	}
	r.send(first, bus.Send{To: "second", Body: "help", Ask: true, AfterTurn: true})
	if !r.mayWork("second") || r.mayWork("a-third") {
		t.Fatal("a worker that waits for an answer must make room for one other")
	}
}

func TestATeamPausesAtItsBudget(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	lead := r.host(bus.Agent{Name: "lead", MaxTokens: 100}, 10)
	r.spawn(lead, bus.Spawn{Name: "first", Task: "work"})
	r.spawn(lead, bus.Spawn{Name: "second", Task: "work"})
	r.started("first", 11, false)
	r.workThrough("first", 100)
	problems := ask(r, func(v *projections.View) []bus.Problem { return delivery.ProblemsOf(v, "lead") })
	if r.mayWork("lead") || r.mayWork("second") || !problems[0].NeedsOwner || !strings.Contains(problems[0].Remedy, "update lead --max-tokens") {
		t.Fatalf("the team is not paused: %+v", problems)
	}
	do(r, agentChanger(all.Find), bus.Changing{Change: bus.Change{Name: "lead", MaxTokens: new(int64(1000))}})
	if !r.mayWork("lead") || !r.mayWork("second") {
		t.Fatal("a larger budget did not let the team go on")
	}
}
