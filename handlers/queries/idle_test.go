package queries

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"supercode/bus"
	"supercode/projections"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/state"
)

func TestWhatAWaitWaitsFor(t *testing.T) {
	fact := func(fact bus.DeliveryFact) func(*state.State) {
		return func(s *state.State) { s.Apply(bus.Event{Type: bus.DeliveryChanged, Mailbox: "a", Delivery: &fact}) }
	}
	work := func(kind bus.WorkKind) func(*state.State) {
		return fact(bus.DeliveryFact{Work: []bus.OpenWork{{Work: bus.Work{ID: "w", Kind: kind}}}})
	}
	mail := func(from, to string, mode bus.Mode, ask bool) func(*state.State) {
		return func(s *state.State) {
			id := bus.NewMessageID()
			s.Apply(bus.Event{Type: bus.MailStored, Mailbox: to, Message: &bus.Message{ID: id, Thread: id, FromMailbox: from, ToMailbox: to, Mode: mode, Ask: ask, State: bus.Stored}})
		}
	}
	approval := func(agent string) func(*state.State) {
		return func(s *state.State) {
			s.Apply(bus.Event{Type: bus.ApprovalRaised, Mailbox: agent, Approval: &bus.Approval{ID: "a-1", Mailbox: agent}})
		}
	}
	failure := fact(bus.DeliveryFact{Setback: &bus.Setback{Kind: bus.FailedTurnProblem, ID: "t", Mailbox: "a"}})
	type steps []func(*state.State)
	for name, c := range map[string]struct {
		steps steps
		want  string
	}{
		"nothing":                       {nil, "over"},
		"mail":                          {steps{mail("owner", "a", bus.Wake, false)}, "working"},
		"mail that wakes nobody":        {steps{mail("owner", "a", bus.Queue, false)}, "over"},
		"another's mail":                {steps{mail("owner", "b", bus.Wake, false), approval("b")}, "over"},
		"a worker's mail":               {steps{mail("owner", "worker", bus.Wake, false)}, "working"},
		"mail that no model has read":   {steps{fact(bus.DeliveryFact{Attempts: []bus.Attempt{{ID: "x", State: bus.AttemptEntered}}})}, "working"},
		"mail that is left unread":      {steps{fact(bus.DeliveryFact{Attempts: []bus.Attempt{{ID: "x", State: bus.AttemptEntered, Parked: true}}})}, "over"},
		"a command that has just ended": {steps{fact(bus.DeliveryFact{Work: []bus.OpenWork{{Work: bus.Work{ID: "w", Kind: bus.CommandWork}, Ended: time.Now()}}})}, "working"},
		"a subagent":                    {steps{work(bus.SubagentWork)}, "working"},
		"a timer":                       {steps{work(bus.TimerWork)}, "working"},
		"a recurring timer":             {steps{work(bus.RecurringWork)}, "over"},
		"a server":                      {steps{work(bus.CommandWork)}, "over"},
		"its own ask":                   {steps{mail("a", "b", bus.AfterTurn, true)}, "working"},
		"its ask of the owner":          {steps{mail("a", "owner", bus.AfterTurn, true)}, "over working unanswered"},
		"its ask, behind an approval":   {steps{mail("a", "b", bus.AfterTurn, true), approval("b")}, "over working approval"},
		"a lost login":                  {steps{fact(bus.DeliveryFact{Pause: &bus.Paused{Pause: bus.Pause{Kind: bus.LoggedOut}, NeedsOwner: true, Unfinished: true}})}, "over working paused"},
		"a failure":                     {steps{failure}, "over failed_turn"},
		"a failure, and more work":      {steps{failure, work(bus.SubagentWork)}, "working failed_turn"},
	} {
		s := state.New(t)
		for _, agent := range []bus.Agent{{Name: "a"}, {Name: "b"}, {Name: "worker", Parent: "a"}} {
			s.Host(agent)
		}
		for _, step := range c.steps {
			step(s)
		}
		got := must.Get(projections.Look(s.Store, func(v *projections.View) (got []string) {
			report, over := lookAtAwaited(v, bus.Caller{}, []string{"a"})
			if over {
				got = append(got, "over")
			}
			if len(report.Working) > 0 {
				got = append(got, "working")
			}
			for _, p := range report.NeedsOwner {
				got = append(got, string(p.Kind))
			}
			return got
		}))(t)
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: %q, not %s", name, got, c.want)
		}
	}
}

func TestASessionWaitsOnlyForItsWorkers(t *testing.T) {
	s := state.New(t)
	lead, worker := s.Host(bus.Agent{Name: "lead"}), s.Host(bus.Agent{Name: "worker", Parent: "lead"})
	s.Host(bus.Agent{Name: "other"})
	for _, c := range []struct {
		caller      bus.Caller
		names, want string
	}{{lead, "", "worker"}, {lead, "worker", "worker"}, {lead, "lead", "invalid"}, {worker, "lead", "invalid"}, {lead, "other", "forbidden"}, {bus.Caller{}, "", "leadotherworker"}} {
		got := must.Get(projections.Look(s.Store, func(v *projections.View) (got string) {
			named, err := resolveAwaited(v, c.caller, strings.Fields(c.names))
			if err != nil {
				return fmt.Sprint(bus.CodeOf(err))
			}
			for _, b := range awaited(v, c.caller, named) {
				got += b.Name()
			}
			return got
		}))(t)
		if got != c.want {
			t.Errorf("a wait for %q is for %s, not %s", c.names, got, c.want)
		}
	}
}
