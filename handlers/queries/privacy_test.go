package queries

import (
	"context"
	"slices"
	"testing"

	"supercode/bus"
	"supercode/projections"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/state"
)

// shortPages is a log that gives two events at a time.
type shortPages struct{ *state.State }

func (l shortPages) Read(_ context.Context, after, through uint64) (records []bus.StreamRecord, _ error) {
	for seq := after + 1; seq <= min(through, after+2); seq++ {
		records = append(records, bus.StreamRecord{Seq: seq, Data: must.Have(bus.Encode(l.Events[seq-1]))})
	}
	return records, nil
}

type office struct {
	*state.State
	callers map[string]bus.Caller
	held    string
}

func newOffice(t *testing.T) office {
	s := state.New(t)
	o := office{State: s, callers: map[string]bus.Caller{"owner": {}, "unknown": {LeftBy: &bus.SessionKey{Harness: "codex", ID: "other"}}}}
	for _, agent := range []bus.Agent{{Name: "lead"}, {Name: "worker", Parent: "lead"}, {Name: "peer"}, {Name: "other"}} {
		o.callers[agent.Name] = s.Host(agent)
	}
	s.Send("peer", "worker", "to the worker", nil)
	s.Send("owner", "other", "to another", nil)
	o.held = s.Send("peer", "other", "held", &bus.Receipt{State: bus.Held, Guard: bus.PermissionGuard})
	return o
}

func TestAWatchGivesOnlyWhatItsCallerMayRead(t *testing.T) {
	const own = "(your own mail, which reaches you as mail)"
	o := newOffice(t)
	w := Watcher{Store: o.Store, Log: shortPages{o.State}}
	for _, c := range []struct {
		caller, mailbox string
		want            []string
	}{
		{"owner", "", []string{"to the worker", "to another", "held"}},
		{"owner", "other", []string{"to another", "held"}},
		{"lead", "", []string{"to the worker"}},
		{"lead", "other", nil},
		{"peer", "", []string{"to the worker", "held"}},
		{"other", "", []string{own, own}},
		{"unknown", "", nil},
	} {
		var got []string
		for q := (bus.MailWatch{Mailbox: c.mailbox}); q.After < uint64(len(o.Events)); {
			run := must.Get(projections.Query(o.Store, func(v *projections.View) (bus.MailEvents, error) {
				return w.next(t.Context(), v, o.callers[c.caller], q)
			}))(t)
			for _, event := range run.Events {
				got = append(got, event.Message.Body)
			}
			q.After = run.Next
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s, watching %q, sees %q", c.caller, c.mailbox, got)
		}
	}
}

func TestHeldMailAndItsRowAreItsPartiesAlone(t *testing.T) {
	o := newOffice(t)
	for caller, want := range map[string]string{"owner": "held", "peer": "held", "other": "(held for the owner)", "lead": "", "unknown": ""} {
		must.Get(projections.Look(o.Store, func(v *projections.View) (none bus.None) {
			report, err := showMessage(v, o.callers[caller], bus.Lookup{ID: o.held})
			if report.Body != want || (bus.CodeOf(err) == bus.Forbidden) != (want == "") {
				t.Errorf("%s is shown %q: %v", caller, report.Body, err)
			}
			if rows := ownProblems(v, o.callers[caller], []bus.Problem{{ID: o.held, Agent: "other"}}); (len(rows) == 0) != (want == "") {
				t.Errorf("%s has the rows %v", caller, rows)
			}
			return none
		}))(t)
	}
}
