package commands

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/projections"
	"supercode/scripts/lab/must"
)

func (r *rig) mailboxes(n int) (names []string) {
	for i := range n {
		names = append(names, do(r, createAgent, bus.Agent{Name: fmt.Sprint("box-", i)}).Name)
	}
	return names
}

func TestASendToSeveralIsOneAppendAndOneThread(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	names := r.mailboxes(20)
	appends, before := r.log.appends, r.log.Last()
	// These are more bytes than the writer puts in one append otherwise.
	cmd := bus.Send{To: strings.Join(names, ","), Body: strings.Repeat("x", bus.MaxBody), ID: bus.NewMessageID()}
	each := r.send(bus.Caller{}, cmd).Each
	records := r.log.records[before:]
	if len(each) != 20 || len(records) != 20 || r.log.appends != appends+1 || slices.IndexFunc(records, func(r bus.Record) bool { return !r.Joined }) != 19 {
		t.Fatalf("%d messages went as %d records in %d appends", len(each), len(records), r.log.appends-appends)
	}
	for i, p := range each {
		if m := r.report(p.ID); m.Thread != cmd.ID || m.ToName != names[i] {
			t.Errorf("message %d is for %s, in thread %s", i, m.ToName, m.Thread)
		}
	}
	if again := r.send(bus.Caller{}, cmd).Each; len(again) != 20 || again[19].ID != each[19].ID || r.log.Last() != before+20 {
		t.Errorf("a repeat gave %d messages, and stored %d events", len(again), r.log.Last()-before-20)
	}
}

func TestASendToSeveralIsRefusedWhole(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	names := r.mailboxes(33)
	self := r.host(bus.Agent{Name: "self"}, 100)
	for words, cmd := range map[string]bus.Send{
		"limit of 32 MiB": {To: strings.Join(names, ","), Body: strings.Repeat("x", bus.MaxBody)},
		"limit of 256":    {To: strings.Repeat("box-0,", 256) + "box-1", Body: "hi"},
		"is you":          {To: "box-0,self", Body: "hi", Ask: true},
		"nobody-here":     {To: "box-0,nobody-here", Body: "hi"},
	} {
		_, err := try(r, self, send, cmd)
		must.Contain(t, "the refusal", fmt.Sprint(err), words)
	}
	if got := r.bodies(projections.Received("box-0")); len(got) > 0 {
		t.Errorf("%d messages were stored", len(got))
	}
}

func TestEachRecipientHasItsOwnGuard(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	lead := r.host(bus.Agent{Name: "lead"}, 100)
	r.host(bus.Agent{Name: "careful"}, 101)
	r.host(bus.Agent{Name: "free", Unattended: true}, 102)
	sent := r.send(lead, bus.Send{To: "careful,free", Body: "hi", Until: bus.Stored})
	if sent.Reached || !sent.Each[0].Reached || sent.Each[1].State != bus.Held {
		t.Errorf("it gave %+v", sent)
	}
}

func TestAnAppendNeverPartsJoinedRecords(t *testing.T) {
	records := make([]bus.Record, maxBatchEvents+10)
	if got := nextAppend(records); got != maxBatchEvents {
		t.Errorf("%d records that are not joined went together", got)
	}
	for i := maxBatchEvents - 5; i < maxBatchEvents+5; i++ {
		records[i].Joined = true
	}
	if got := nextAppend(records); got != maxBatchEvents-5 {
		t.Errorf("the append ends after record %d", got)
	}
}
