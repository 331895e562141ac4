package commands

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/projections"
)

func (r *rig) askOf(caller bus.Caller, to string) string {
	return r.send(caller, bus.Send{To: to, Body: "?", Ask: true, AfterTurn: true}).ID
}

func (r *rig) beginWork(id string, kind bus.WorkKind) {
	r.saw("worker", bus.Observation{Kind: bus.SawWorkBegin, Work: &bus.Work{ID: id, Kind: kind}})
}

// announce has the harness tell its model that work has ended, in a turn of its own if none runs.
func (r *rig) announceWork(id string) {
	work := &bus.Work{ID: id}
	r.saw("worker", bus.Observation{Kind: bus.SawWorkEnd, Work: work})
	if r.box("worker").Turn == nil {
		r.saw("worker", bus.Observation{Kind: bus.SawTurnBegin, Turn: &bus.Turn{}})
	}
	r.saw("worker", bus.Observation{Kind: bus.SawInput, Work: work}, bus.Observation{Kind: bus.SawModel})
}

func (r *rig) wantAnswer(id, want string) bus.Report {
	r.t.Helper()
	got := r.wantState(id, bus.Answered)
	if got.Answer != want {
		r.t.Fatalf("the answer is %q, want %q", got.Answer, want)
	}
	return got
}

// takePrompt has the model take a prompt that says that.
func (r *rig) takePrompt(mailbox, says string) {
	r.t.Helper()
	if due := r.due(mailbox); len(due) != 1 || !strings.Contains(due[0], says) {
		r.t.Fatalf("due: %q, want a prompt that says %q", due, says)
	}
	r.take(mailbox)
}

func TestATaskIsAnsweredWhenItsWorkHasEndedAndBlocksNoOther(t *testing.T) {
	for _, kind := range []bus.WorkKind{bus.CommandWork, bus.SubagentWork, bus.TimerWork} {
		r, _ := newWorker(t)
		slow, quick := r.askOf(owner, "worker"), r.askOf(owner, "worker")
		r.take("worker", slow)
		r.beginWork("w", kind)
		r.say("worker", "I will report")
		r.take("worker", quick)
		r.beginWork("watch", bus.RecurringWork)
		r.say("worker", "quick")
		r.wantAnswer(quick, "quick")
		r.wantState(slow, bus.Delivered)
		r.announceWork("w")
		r.say("worker", "3 tests fail")
		if got := r.wantAnswer(slow, "3 tests fail"); !slices.Equal(got.Progress, []string{"I will report"}) {
			t.Errorf("its progress is %q", got.Progress)
		}
		if inbox := r.bodies(projections.Unread("owner")); len(inbox) != 2 {
			t.Errorf("the asker has %q", inbox)
		}
	}
}

func TestTwoTasksThatMeetInATurnEachGetTheirOwnAnswer(t *testing.T) {
	r, _ := newWorker(t)
	first, second := r.askOf(owner, "worker"), r.askOf(owner, "worker")
	r.take("worker", first)
	r.beginWork("w", bus.CommandWork)
	r.say("worker", "later")
	r.take("worker", second)
	r.announceWork("w")
	r.say("worker", "about both")
	for _, id := range []string{first, second} {
		r.takePrompt("worker", id)
		r.say("worker", "about "+id)
		r.wantAnswer(id, "about "+id)
	}
}

func TestWorkWhoseEndWakesNobodyGetsAPrompt(t *testing.T) {
	r, _ := newWorker(t)
	id := r.askOf(owner, "worker")
	r.take("worker", id)
	r.beginWork("w", bus.CommandWork)
	r.say("worker", "later")
	r.saw("worker", bus.Observation{Kind: bus.SawWorkEnd, Work: &bus.Work{ID: "w"}})
	r.wantDue("worker")
	r.pass("worker", 5*time.Second)
	r.takePrompt("worker", id)
	r.say("worker", "done")
	r.wantAnswer(id, "done")
}

func TestAnAgentIsAskedOnceAboutACommandThatRunsOn(t *testing.T) {
	r, _ := newWorker(t)
	id := r.askOf(owner, "worker")
	r.take("worker", id)
	r.beginWork("w", bus.CommandWork)
	r.say("worker", "started")
	r.pass("worker", 29*time.Second)
	r.wantDue("worker")
	r.pass("worker", 2*time.Second)
	r.takePrompt("worker", "still running")
	r.say("worker", "the tests are not done")
	r.pass("worker", time.Hour)
	r.wantDue("worker")
	r.announceWork("w")
	r.say("worker", "green")
	r.wantAnswer(id, "green")
}

func TestWhatIsSaidToAPersonAnswersNobody(t *testing.T) {
	for _, again := range []bool{false, true} {
		r, _ := newWorker(t)
		id := r.askOf(owner, "worker")
		typeIn := func() { r.saw("worker", bus.Observation{Kind: bus.SawInput}, bus.Observation{Kind: bus.SawModel}) }
		r.take("worker", id)
		typeIn()
		r.say("worker", "PRIVATE")
		r.takePrompt("worker", id)
		if !again {
			r.say("worker", "green")
			if got := r.wantAnswer(id, "green"); len(got.Progress) > 0 {
				t.Errorf("its progress is %q", got.Progress)
			}
			continue
		}
		typeIn()
		r.say("worker", "PRIVATE")
		r.wantState(id, bus.MailFailed)
	}
}

func TestTheFinalTextFollowsAReplyThatWorkFollowed(t *testing.T) {
	for _, worked := range []bool{true, false} {
		r, inside := newWorker(t)
		id := r.askOf(owner, "worker")
		r.take("worker", id)
		lastTool := r.Now()
		r.pass("worker", time.Second)
		r.send(inside, bus.Send{ReplyTo: id, Body: "on it"})
		want := []string{"on it"}
		if worked {
			lastTool, want = r.Now().Add(time.Second), append(want, "done")
		}
		r.saw("worker", bus.Observation{Kind: bus.SawTurnEnd, Turn: &bus.Turn{Status: bus.TurnCompleted, Text: "done"}, LastTool: lastTool})
		if got := r.bodies(projections.Unread("owner")); !slices.Equal(got, want) {
			t.Errorf("the asker has %q, want %q", got, want)
		}
	}
}

func TestANestedAskKeepsItsTaskOpenAndShowsWhatItNeeds(t *testing.T) {
	r, inside := newWorker(t)
	reviewer := r.host(bus.Agent{Name: "reviewer"}, 12)
	id := r.askOf(owner, "worker")
	r.take("worker", id)
	nested := r.askOf(inside, "reviewer")
	r.say("worker", "I have asked")
	r.take("reviewer", nested)
	question := r.askOf(reviewer, "owner")
	r.say("reviewer", "I have asked too")
	if got, settled := r.progress(id, bus.Answered); !settled || got.Reached || !strings.Contains(got.Reason, "message reply "+question) {
		t.Fatalf("settled is %v at %+v", settled, got)
	}
	r.send(owner, bus.Send{ReplyTo: question, Body: "no"})
	for _, name := range []string{"reviewer", "worker"} {
		r.take(name)
		r.say(name, "DO NOT SHIP")
	}
	r.wantAnswer(id, "DO NOT SHIP")
}

func TestTheAnswerToAnAskOfAMixedTurnAnswersNobody(t *testing.T) {
	for name, joins := range map[string]func(*rig){
		"another task's work": func(r *rig) { r.announceWork("tests") },
		"a person's input": func(r *rig) {
			r.saw("worker", bus.Observation{Kind: bus.SawInput}, bus.Observation{Kind: bus.SawModel})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, inside := newWorker(t)
			r.host(bus.Agent{Name: "reviewer"}, 12)
			other := r.askOf(owner, "worker")
			r.take("worker", other)
			r.beginWork("tests", bus.SubagentWork)
			r.say("worker", "the tests run")
			id := r.askOf(owner, "worker")
			r.take("worker", id)
			joins(r)
			nested := r.askOf(inside, "reviewer")
			r.say("worker", "I have asked")
			r.take("reviewer", nested)
			r.say("reviewer", "fine")
			r.take("worker")
			r.say("worker", "for whom is this?")
			r.wantState(other, bus.Delivered)
			r.wantState(id, bus.Delivered)
			if due := r.due("worker"); len(due) != 1 || !strings.Contains(due[0], "still waits for your answer") {
				t.Errorf("due: %q", due)
			}
		})
	}
}

func TestAbandoningATaskEndsItsWorkers(t *testing.T) {
	r, inside := newWorker(t)
	r.host(bus.Agent{Name: "reviewer"}, 12)
	id := r.askOf(owner, "worker")
	r.take("worker", id)
	nested := r.askOf(inside, "reviewer")
	r.say("worker", "I have asked")
	r.take("reviewer", nested)
	if _, err := try(r, inside, abandon, bus.Selection{IDs: []string{id}}); bus.CodeOf(err) != bus.Forbidden {
		t.Errorf("its recipient abandoned it: %v", err)
	}
	if got := do(r, abandon, bus.Selection{IDs: []string{id}}); !slices.Equal(got.IDs, []string{id, nested}) || r.effects("reviewer").Interrupt == "" {
		t.Errorf("it abandoned %v, with the effects %+v", got.IDs, r.effects("reviewer"))
	}
	r.wantDue("worker")
}

func TestFailedWorkStaysInStatusUntilItIsRetriedOrDismissed(t *testing.T) {
	r, _ := newWorker(t)
	var ids []string
	for range 2 {
		ids = append(ids, r.askOf(owner, "worker"))
		r.take("worker")
		r.end("worker", bus.Turn{Status: bus.TurnFailed, Error: "HTTP 400"})
	}
	r.take("worker", r.mail("a good turn"))
	r.say("worker", "ok")
	if got := r.problems(); len(got) != 2 {
		t.Fatalf("the status is %v", got)
	}
	do(r, dismiss, bus.Dismissal{IDs: ids[:1]})
	do(r, retry, bus.Selection{IDs: ids[1:]})
	r.takePrompt("worker", "tried again")
	r.say("worker", "now it works")
	r.wantAnswer(ids[1], "now it works")
	if got := r.problems(); len(got) > 0 {
		t.Errorf("the status is %v", got)
	}
}

func TestAnInterruptingSendEndsTheTurnAndStartsTheNext(t *testing.T) {
	r, inside := newWorker(t)
	id := r.askOf(owner, "worker")
	r.take("worker", id)
	r.askOf(owner, "worker")
	if _, err := try(r, inside, send, bus.Send{To: "worker", Body: "x", Interrupt: true}); bus.CodeOf(err) != bus.Forbidden {
		t.Errorf("a session interrupted: %v", err)
	}
	r.send(owner, bus.Send{To: "worker", Body: "use Go", Interrupt: true})
	if r.effects("worker").Interrupt == "" {
		t.Fatal("the turn runs on")
	}
	r.end("worker", bus.Turn{Status: bus.TurnInterrupted})
	r.wantDue("worker", "use Go")
	r.take("worker")
	r.say("worker", "done in Go")
	r.wantAnswer(id, "done in Go")
}

func (r *rig) refuse(pause bus.Pause) {
	r.end("worker", bus.Turn{Status: bus.TurnFailed, Error: "refused", Pause: &pause})
}

func TestALimitPausesTheQueueUntilItsReset(t *testing.T) {
	r, _ := newWorker(t)
	first, second := r.askOf(owner, "worker"), r.askOf(owner, "worker")
	r.enter("worker")
	r.refuse(bus.Pause{Kind: bus.UsageLimit, Until: r.Now().Add(4 * time.Hour)})
	r.stop("worker", bus.EndSuspended)
	r.pass("worker", 4*time.Hour-time.Second)
	if got, settled := r.progress(second, bus.Answered); settled || !strings.Contains(got.Paused, "usage limit") || r.effects("worker").Start {
		t.Fatalf("settled is %v at %+v, with %+v", settled, got, r.effects("worker"))
	}
	r.pass("worker", time.Minute)
	if !r.effects("worker").Start {
		t.Fatal("it stays stopped")
	}
	r.resume("worker", first)
	r.takePrompt("worker", "Carry on")
	r.say("worker", "one")
	r.take("worker", second)
	r.say("worker", "two")
	r.wantAnswer(first, "one")
	r.wantAnswer(second, "two")
}

func TestAModelThatGivesNoTimeIsTriedAtGrowingIntervals(t *testing.T) {
	r, _ := newWorker(t)
	id := r.askOf(owner, "worker")
	r.take("worker", id)
	for _, seconds := range []time.Duration{5, 10, 20, 40, 80, 160, 300, 300} {
		r.refuse(bus.Pause{Kind: bus.Unreachable})
		r.pass("worker", seconds*time.Second-time.Second)
		r.wantDue("worker")
		r.pass("worker", time.Second)
		r.enter("worker")
	}
	r.saw("worker", bus.Observation{Kind: bus.SawModel})
	r.say("worker", "done")
	r.wantAnswer(id, "done")
}

func TestAnAskThatOvertakesItsCauseKeepsThatTaskOpen(t *testing.T) {
	r, worker := newWorker(t)
	r.host(bus.Agent{Name: "helper"}, 2002)
	id := r.askOf(owner, "worker")
	attempt := r.accept("worker")
	r.saw("worker", bus.Observation{Kind: bus.SawTurnBegin, Turn: &bus.Turn{}})
	r.askOf(worker, "helper")
	r.saw("worker", bus.Observation{Kind: bus.SawInput, Attempt: attempt.ID}, bus.Observation{Kind: bus.SawModel})
	r.say("worker", "I will report")
	r.wantState(id, bus.Delivered)
}

func TestTurnsThatAHarnessBeginsInAPauseDoNotLengthenIt(t *testing.T) {
	r, _ := newWorker(t)
	r.take("worker", r.askOf(owner, "worker"))
	r.refuse(bus.Pause{Kind: bus.UsageLimit})
	for range 4 {
		r.pass("worker", time.Second)
		r.saw("worker", bus.Observation{Kind: bus.SawTurnBegin, Turn: &bus.Turn{}})
		r.refuse(bus.Pause{Kind: bus.UsageLimit})
	}
	r.wantDue("worker")
	r.pass("worker", time.Second)
	r.enter("worker")
	r.refuse(bus.Pause{Kind: bus.UsageLimit})
	r.pass("worker", 10*time.Second)
	r.takePrompt("worker", "Carry on")
}

func TestALostLoginWaitsForTheOwner(t *testing.T) {
	r, _ := newWorker(t)
	id := r.askOf(owner, "worker")
	r.enter("worker")
	r.refuse(bus.Pause{Kind: bus.LoggedOut, Remedy: "codex login"})
	r.pass("worker", time.Hour)
	r.wantDue("worker")
	if got, settled := r.progress(id, bus.Answered); !settled || !strings.Contains(got.Reason, "codex login") {
		t.Fatalf("settled is %v at %+v", settled, got)
	}
	r.saw("worker", bus.Observation{Kind: bus.SawOwner})
	r.takePrompt("worker", "Carry on")
	r.say("worker", "done")
	r.wantAnswer(id, "done")
}

func TestAFullContextIsCompactedOnceAndItsMailFollowsAReset(t *testing.T) {
	r, _ := newWorker(t)
	r.mail("1")
	r.enter("worker")
	r.refuse(bus.Pause{Kind: bus.ContextFull})
	r.mail("2")
	if r.accept("worker").Kind != bus.CompactionAttempt {
		t.Fatal("it is not compacted")
	}
	r.saw("worker", bus.Observation{Kind: bus.SawTurnBegin, Turn: &bus.Turn{}})
	r.say("worker", "")
	r.enter("worker")
	r.refuse(bus.Pause{Kind: bus.ContextFull})
	r.pass("worker", time.Hour)
	r.wantDue("worker")
	r.stop("worker", bus.EndStopped)
	do(r, resetAgent, bus.Target{Name: "worker"})
	do(r, recordSession, bus.Sighting{Mailbox: "worker", Session: bus.Session{Harness: "codex", ID: "fresh", Door: bus.RuntimeDoor, State: bus.SessionIdle}})
	r.wantDue("worker", "1", "2")
}

func TestTheGuardsPassWorkAndStopALeadThatAsksForEver(t *testing.T) {
	config := home.DefaultConfig()
	config.TurnLimit = 450
	r := newRig(t, config)
	lead := r.host(bus.Agent{Name: "lead"}, 11)
	r.host(bus.Agent{Name: "worker"}, 12)
	r.take("lead", r.askOf(owner, "lead"))
	rounds := 0
	for ; rounds < 1000; rounds++ {
		id := r.askOf(lead, "worker")
		if r.report(id).State == bus.Held {
			break
		}
		r.say("lead", "I wait")
		r.take("worker", id)
		r.say("worker", "done")
		r.take("lead")
	}
	// Each round is a turn of the worker's and one of the lead's.
	if rounds < 200 || rounds > 230 {
		t.Errorf("%d rounds passed", rounds)
	}
}

func TestAFanOutOfPlainMailIsNoLoop(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	lead := r.host(bus.Agent{Name: "lead"}, 1000)
	r.take("lead", r.askOf(owner, "lead"))
	for i := range 200 {
		name := "w" + strconv.Itoa(i)
		worker := r.host(bus.Agent{Name: name}, 2000+i)
		sent := r.send(lead, bus.Send{To: name, Body: "go"})
		r.take(name, sent.ID)
		r.take("lead", r.send(worker, bus.Send{ReplyTo: sent.ID, Body: "done"}).ID)
	}
}

func TestThanksThroughBackgroundCommandsStop(t *testing.T) {
	r, worker := newWorker(t)
	other := r.host(bus.Agent{Name: "other"}, 12)
	names, callers := []string{"worker", "other"}, []bus.Caller{worker, other}
	last := r.send(owner, bus.Send{To: "worker", Body: "go"})
	for i := 0; last.State != bus.Held; i++ {
		if i > 60 {
			t.Fatal("the loop runs on")
		}
		r.take(names[i%2], last.ID)
		r.say(names[i%2], "a command will thank them")
		last = r.send(callers[i%2], bus.Send{To: names[(i+1)%2], Body: "thanks"})
	}
}
