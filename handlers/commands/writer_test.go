package commands

import (
	"slices"
	"strconv"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/projections"
	"supercode/scripts/lab/must"
)

func TestABacklogSharesOneAppendAndKeepsItsOrder(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	before := r.log.appends
	r.log.gate = make(chan struct{})
	created := submit(t.Context(), r.Writer, bus.Caller{}, createAgent, bus.Agent{Name: "bot"})
	var want []string
	var waits []func() (sent, error)
	for i := range 200 {
		want = append(want, strconv.Itoa(i))
		waits = append(waits, submit(t.Context(), r.Writer, bus.Caller{}, send, bus.Send{To: "bot", Body: want[i]}))
	}
	close(r.log.gate)
	_, err := created()
	must.Pass(t, err)
	for _, wait := range waits {
		_, err := wait()
		must.Pass(t, err)
	}
	if got := r.bodies(projections.Unread("bot")); !slices.Equal(got, want) {
		t.Errorf("the inbox is %v", got)
	}
	if appends := r.log.appends - before; appends > 2 {
		t.Errorf("201 commands took %d appends", appends)
	}
}

func TestAnAppendOfUnknownOutcomeIsReportedAsItTurnedOut(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	r.log.keep = 1
	kept := r.send(bus.Caller{}, bus.Send{To: "owner", Body: "kept"})
	r.log.keep = 0
	if _, err := try(r, bus.Caller{}, send, bus.Send{To: "owner", Body: "lost"}); bus.CodeOf(err) != bus.Failed {
		t.Errorf("a send that the log did not keep gave %v", err)
	}
	r.send(bus.Caller{}, bus.Send{To: "owner", Body: "later"})
	if got := r.bodies(projections.Unread("owner")); !slices.Equal(got, []string{"kept", "later"}) || kept.State != bus.Stored {
		t.Errorf("the inbox is %v, and the first send was told %+v", got, kept)
	}
}

func TestDeletingAnAgentWithMoreMailThanOneAppendTakes(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	do(r, createAgent, bus.Agent{Name: "bot"})
	var last func() (sent, error)
	for range maxBatchEvents + 100 {
		last = submit(t.Context(), r.Writer, bus.Caller{}, send, bus.Send{To: "bot", Body: "x"})
	}
	result, err := last()
	must.Pass(t, err)
	do(r, deleteAgent, bus.Target{Name: "bot"})
	if state := r.report(result.progress.ID).State; state != bus.MailFailed {
		t.Errorf("the last message is %s", state)
	}
	if notices := r.bodies(projections.Unread("owner")); len(notices) != 1 {
		t.Errorf("the sender got %d notices", len(notices))
	}
	if again := do(r, createAgent, bus.Agent{Name: "bot"}); again.ID != "bot-2" || len(r.bodies(projections.Received(again.ID))) != 0 {
		t.Errorf("a new agent of the name is %+v", again)
	}
}
