package commands

import (
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/projections"
)

func TestAFiledReplyWithNowhereToGoIsKeptAndItsSenderToldOnce(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	r.host(bus.Agent{Name: "reviewer"}, 100)
	do(r, createAgent, bus.Agent{Name: "lead"})
	sent := r.send(bus.Caller{}, bus.Send{To: "reviewer", Body: "question", As: "lead"})
	r.take("reviewer", sent.ID)
	do(r, deleteAgent, bus.Target{Name: "lead"})

	reply := bus.Filed{From: "reviewer", Send: bus.Send{ID: bus.NewMessageID(), ReplyTo: sent.ID, Body: "answer"}}
	for range 2 {
		if got := do(r, file, reply); got.State != bus.MailFailed || got.ToName != "lead" || r.report(got.ID).Body != "answer" {
			t.Fatalf("the reply is %+v", got)
		}
	}
	notice := ask(r, func(v *projections.View) (id string) {
		for _, id = range v.IDs(projections.Unread("reviewer"), 0) {
		}
		return id
	})
	if got := do(r, file, bus.Filed{From: "reviewer", Send: bus.Send{ReplyTo: notice, Body: "sorry"}}); got.State != bus.MailFailed {
		t.Errorf("the reply to the notice is %+v", got)
	}
	if told := r.bodies(projections.Unread("reviewer")); len(told) != 1 || !strings.Contains(told[0], "lead was deleted") {
		t.Errorf("its sender was told %q", told)
	}
}
