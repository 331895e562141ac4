package commands

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/handlers/delivery"
	"supercode/projections"
	"supercode/scripts/lab/must"
)

// newWorker gives a rig with one idle hosted agent, named worker, and the caller inside that.
func newWorker(t *testing.T) (*rig, bus.Caller) {
	r := newRig(t, home.DefaultConfig())
	return r, r.host(bus.Agent{Name: "worker"}, 11)
}

func (r *rig) mail(body string) string { return r.send(owner, bus.Send{To: "worker", Body: body}).ID }

func (r *rig) wantState(id string, want bus.State) bus.Report {
	r.t.Helper()
	got := r.report(id)
	if got.State != want {
		r.t.Fatalf("%q is %s, want %s: %s", got.Body, got.State, want, got.Reason)
	}
	return got
}

func (r *rig) wantDue(mailbox string, want ...string) {
	r.t.Helper()
	if got := r.due(mailbox); !slices.Equal(got, want) {
		r.t.Fatalf("due: %q, want %q", got, want)
	}
}

func TestASendWithItsAttemptAndAReplyAreOneEventEach(t *testing.T) {
	r, inside := newWorker(t)
	before := r.log.Last()
	id := r.mail("x")
	if r.log.Last() != before+1 || r.begun("worker").ID == "" {
		t.Fatalf("a send took %d events, and began %+v", r.log.Last()-before, r.begun("worker"))
	}
	r.take("worker", id)
	// The log keeps one event of the reply's append, and fails. Its sender must not be told that nothing was stored.
	r.log.failAfter(1)
	r.send(inside, bus.Send{ReplyTo: id, Body: "y"})
	r.wantState(id, bus.Answered)
	r.mail("to have the writer go on")
	if heard := r.subs.all(); !slices.Contains(heard, "sc.mail.worker.answered") {
		t.Errorf("subscribers heard only %v", heard)
	}
}

func TestACommandThatWasStoredInPartSaysSo(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	ids := []string{r.send(owner, bus.Send{To: "owner", Body: "1"}).ID, r.send(owner, bus.Send{To: "owner", Body: "2"}).ID}
	r.log.failAfter(1)
	if _, err := try(r, owner, ack, bus.Selection{IDs: ids}); err == nil || !strings.Contains(err.Error(), "only a part") {
		t.Errorf("it was told %v", err)
	}
}

func TestAnEventThatCannotBeEncodedRefusesItsCommand(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	_, err := try(r, owner, recordApproval, bus.ApprovalReport{Approval: bus.Approval{Mailbox: "owner", Since: time.Date(-1, 1, 1, 0, 0, 0, 0, time.UTC)}})
	if bus.CodeOf(err) != bus.Invalid {
		t.Errorf("it was told %v", err)
	}
	r.send(owner, bus.Send{To: "owner", Body: "the writer lives"})
}

func TestFailedAttemptsGrowTheLogByTheAttempt(t *testing.T) {
	r, _ := newWorker(t)
	before, first := r.log.Last(), r.mail("first")
	const count = 200
	for i := range count {
		r.mail(strconv.Itoa(i))
		for r.begun("worker").ID != "" {
			r.saw("worker", bus.Observation{Kind: bus.SawFailed, Attempt: r.begun("worker").ID, Reason: "logged out"})
			r.pass("worker", time.Minute)
		}
	}
	if events, receipts := r.log.Last()-before, len(r.report(first).Receipts); events > 3*count || receipts > 3 {
		t.Errorf("%d messages made %d events, and the first has %d receipts", count, events, receipts)
	}
	if got := r.report(first); !strings.Contains(got.Reason, "logged out; after") {
		t.Errorf("its sender is told %q", got.Reason)
	}
}

func TestOnlyTheModelsOutputDelivers(t *testing.T) {
	r, _ := newWorker(t)
	id := r.mail("x")
	r.enter("worker")
	r.end("worker", bus.Turn{Status: bus.TurnFailed, Error: "HTTP 400"})
	r.wantState(id, bus.Handed)
	r.wantDue("worker")
	r.mail("y")
	r.take("worker")
	r.wantState(id, bus.Delivered)
}

func TestMailInDoubtIsNeitherCancelledNorRepeated(t *testing.T) {
	for _, arrived := range []bool{true, false} {
		r, _ := newWorker(t)
		id := r.mail("x")
		r.accept("worker")
		r.stop("worker", bus.EndStopped)
		if _, err := try(r, owner, cancel, bus.Withdrawal{IDs: []string{id}, By: "owner"}); err == nil || !strings.Contains(err.Error(), "may have reached") {
			t.Fatalf("cancel said %v", err)
		}
		if !arrived {
			r.resume("worker")
			r.wantDue("worker", "x")
			continue
		}
		r.resume("worker", id)
		if due := r.due("worker"); len(due) != 1 || !strings.Contains(due[0], "mail above") {
			t.Fatalf("due: %q", due)
		}
		r.take("worker")
		r.wantState(id, bus.Delivered)
	}
}

func TestATerminalsDoubtCoversAllItsMailUntilItIsQuiet(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	terminal := r.see("one", 20, bus.SessionIdle)
	first := r.send(owner, bus.Send{To: terminal.Address, Body: "1", Queue: true}).ID
	second := r.send(owner, bus.Send{To: terminal.Address, Body: "2"}).ID
	r.saw(terminal.ID, bus.Observation{Kind: bus.SawDoubt, Attempt: r.begun(terminal.ID).ID, Reason: "the relay died"})
	for _, id := range []string{first, second} {
		if _, err := try(r, owner, cancel, bus.Withdrawal{IDs: []string{id}, By: "owner"}); err == nil {
			t.Fatal("mail in doubt was cancelled")
		}
	}
	r.send(owner, bus.Send{To: terminal.Address, Body: "3"})
	r.pass(terminal.ID, time.Hour)
	r.wantDue(terminal.ID)
	r.saw(terminal.ID, bus.Observation{Kind: bus.SawQuiet, Turn: &bus.Turn{}})
	r.wantDue(terminal.ID, "1", "2", "3")
}

func TestTimeAloneGivesNothingBackFromATerminal(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	terminal := r.see("one", 20, bus.SessionIdle)
	id := r.send(owner, bus.Send{To: terminal.Address, Body: "1"}).ID
	r.accept(terminal.ID)
	r.pass(terminal.ID, 8*time.Hour)
	r.saw(terminal.ID, bus.Observation{Kind: bus.SawQuiet, Turn: &bus.Turn{}})
	r.wantDue(terminal.ID)
	if got := r.wantState(id, bus.Handed); !strings.Contains(got.Reason, "suspended") {
		t.Errorf("its sender is told %q", got.Reason)
	}
}

func TestAHoldThatNobodyWatchesEndsWithItsTimeOrItsSession(t *testing.T) {
	for want, end := range map[bus.State]bus.Observation{bus.MailFailed: {Kind: bus.SawTime}, bus.Stored: {Kind: bus.SawEnd, Ending: bus.EndClosed}} {
		r := newRig(t, home.DefaultConfig())
		terminal := r.see("one", 20, bus.SessionIdle)
		id := r.send(owner, bus.Send{To: terminal.Address, Body: "1"}).ID
		r.saw(terminal.ID, bus.Observation{Kind: bus.SawHeld, Attempt: r.accept(terminal.ID).ID})
		r.pass(terminal.ID, time.Hour)
		r.wantState(id, bus.Held)
		if want == bus.MailFailed {
			r.saw(terminal.ID, bus.Observation{Kind: bus.SawRestart})
		}
		r.saw(terminal.ID, end)
		r.pass(terminal.ID, time.Minute)
		r.wantState(id, want)
	}
}

func TestSendsWaitBeforeATerminalsInboxIsFull(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	terminal := r.see("one", 20, bus.SessionBusy)
	sent := 0
	for ; sent < 60; sent++ {
		if r.send(owner, bus.Send{To: terminal.Address, Body: "x"}); r.begun(terminal.ID).ID == "" {
			break
		}
		r.accept(terminal.ID)
	}
	if sent != 40 {
		t.Errorf("it was sent %d unread messages", sent)
	}
}

func TestOneRefusedMessageFailsAlone(t *testing.T) {
	r, _ := newWorker(t)
	first := r.send(owner, bus.Send{To: "worker", Body: "fine", Queue: true}).ID
	refused := r.send(owner, bus.Send{To: "worker", Body: "refused", Queue: true}).ID
	last := r.mail("fine too")
	for r.begun("worker").ID != "" {
		if slices.Contains(r.due("worker"), "refused") {
			r.saw("worker", bus.Observation{Kind: bus.SawBlocked, Attempt: r.accept("worker").ID, Reason: "a hook"})
			continue
		}
		r.take("worker")
	}
	r.wantState(first, bus.Delivered)
	r.wantState(refused, bus.MailFailed)
	r.wantState(last, bus.Delivered)
}

func TestDroppedMailIsNotOvertaken(t *testing.T) {
	r, _ := newWorker(t)
	r.take("worker", r.mail("0"))
	r.mail("1")
	dropped := r.accept("worker")
	r.mail("2")
	r.saw("worker", bus.Observation{Kind: bus.SawDropped, Attempt: dropped.ID})
	if !r.begun("worker").Overtaken {
		t.Fatal("the later attempt may still be made")
	}
	r.saw("worker", bus.Observation{Kind: bus.SawDeclined, Attempt: r.begun("worker").ID})
	r.say("worker", "done")
	r.wantDue("worker", "1", "2")
}

func TestFetchedMailIsDeliveredOnlyIfTheConversationShowsItWhole(t *testing.T) {
	r, _ := newWorker(t)
	r.take("worker", r.mail("0"))
	var ids []string
	for _, body := range []string{"shown\r\nwhole\n", "cut in the middle"} {
		ids = append(ids, r.send(owner, bus.Send{To: "worker", Body: body, AfterTurn: true}).ID)
	}
	do(r, fetch, bus.Fetch{Mailbox: "worker", IDs: ids})
	r.wantState(ids[0], bus.Handed)
	r.saw("worker", bus.Observation{Kind: bus.SawToolResult, Text: "shown\nwhole\ncut in … middle"}, bus.Observation{Kind: bus.SawModel})
	r.wantState(ids[0], bus.Delivered)
	r.say("worker", "done")
	r.wantDue("worker", "cut in the middle")
}

func TestAPersonsInputOutlastsACrash(t *testing.T) {
	r, _ := newWorker(t)
	r.take("worker", r.mail("0"))
	input := bus.Input{Name: "worker", ID: "i-1", Text: "typed", Mode: bus.AfterTurn}
	do(r, recordInput, input)
	do(r, recordInput, input)
	r.stop("worker", bus.EndCrashed)
	if !r.effects("worker").Start {
		t.Fatal("nothing starts it again")
	}
	r.resume("worker")
	r.wantDue("worker", "typed")
	if inbox := r.bodies(projections.Received("worker")); len(inbox) != 1 {
		t.Errorf("its inbox has %q", inbox)
	}
}

func TestMailIsUnsavedForAMinuteAndRepeatedIfItIsLost(t *testing.T) {
	r, _ := newWorker(t)
	turn := func(body string) string {
		id := r.mail(body)
		r.take("worker", id)
		r.say("worker", "ok")
		return id
	}
	turn("old")
	r.pass("worker", 2*time.Minute)
	kept, lost := turn("kept"), turn("lost")
	if got := r.bodies(projections.Unsaved("worker")); !slices.Equal(got, []string{"kept", "lost"}) {
		t.Fatalf("unsaved: %q", got)
	}
	r.stop("worker", bus.EndCrashed)
	r.resume("worker", kept)
	r.wantDue("worker")
	r.mail("next")
	if got := r.begun("worker").Repeats; !slices.Equal(got, []string{lost}) {
		t.Errorf("it repeats %v, want %s", got, lost)
	}
}

func TestATranscriptThatHasGoneRepeatsNothingAndIsReported(t *testing.T) {
	r, _ := newWorker(t)
	r.take("worker", r.mail("push the release"))
	r.end("worker", bus.Turn{Status: bus.TurnCompleted, Offset: 100})
	r.stop("worker", bus.EndCrashed)
	r.saw("worker", bus.Observation{Kind: bus.SawSearch, Search: &bus.Search{Fresh: true}})
	if forgotten := r.bodies(projections.Forgotten("worker")); len(forgotten) > 0 || !slices.Equal(r.problems(), []bus.ProblemKind{bus.LostSessionProblem}) {
		t.Errorf("%q is repeated, and the status is %v", forgotten, r.problems())
	}
}

// Sleep moves the wall clock alone, and a clock can be set back.
func TestNoJumpOfTheClockCostsAnAttempt(t *testing.T) {
	for _, jump := range []time.Duration{8 * time.Hour, -time.Hour} {
		r, _ := newWorker(t)
		r.mail("x")
		r.saw("worker", bus.Observation{Kind: bus.SawFailed, Attempt: r.begun("worker").ID, Reason: "no"})
		r.pass("worker", jump)
		if faults := r.box("worker").Delivery.Backoff.Faults; r.begun("worker").ID == "" || faults != 1 || faults >= delivery.MaxFaults {
			t.Errorf("after %s it has %d faults, and has begun %+v", jump, faults, r.begun("worker"))
		}
	}
}

func TestAnAgentNamedLikeATableHasRowsOfItsOwn(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	r.host(bus.Agent{Name: "ops"}, 11)
	r.take("ops", r.send(owner, bus.Send{To: "ops", Body: "x"}).ID)
	turns, err := projections.Look(r.store, (*projections.View).OpenTenantTurns)
	must.Pass(t, err)
	if len(turns) > 0 {
		t.Errorf("its rows are read as %+v", turns)
	}
}
