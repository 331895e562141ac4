package queries

import (
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"supercode/bus"
	"supercode/projections"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/state"
)

func TestUsageByAgentDayAndTeam(t *testing.T) {
	s := state.New(t)
	s.Host(bus.Agent{Name: "lead"})
	worker := s.Host(bus.Agent{Name: "worker", Parent: "lead"})
	s.Host(bus.Agent{Name: "helper", Parent: "worker"})
	s.Host(bus.Agent{Name: "other"})
	at := func(text string) time.Time { return must.Get(time.Parse("01-02 15:04 2006", text+" 2026"))(t) }
	for i, turn := range []string{"lead 10-24 21:59", "lead 10-24 22:00", "worker 10-25 22:30", "helper 10-25 23:00", "other 10-27 12:00", "other 10-27 12:00"} {
		agent, when, _ := strings.Cut(turn, " ")
		s.Apply(bus.Event{Type: bus.TurnOpened, Mailbox: agent, Turn: &bus.Turn{ID: "t"}})
		s.Apply(bus.Event{Type: bus.TurnClosed, At: at(when), Mailbox: agent, Turn: &bus.Turn{ID: "t", Tokens: bus.Tokens{Input: 1 << i}}})
	}
	s.Apply(bus.Event{Type: bus.AgentReset, Mailbox: "lead"})
	s.Apply(bus.Event{Type: bus.AgentDeleted, Mailbox: "helper"})
	day, team := []bus.Grouping{bus.ByDay}, []bus.Grouping{bus.ByTeam}
	for _, c := range []struct {
		caller bus.Caller
		query  bus.UsageQuery
		want   string
	}{
		{want: "helper=8 lead=3 other=48 worker=4"},
		{query: bus.UsageQuery{Name: "helper"}, want: "helper=8"},
		{query: bus.UsageQuery{Since: at("10-24 22:00"), Until: at("10-25 23:00")}, want: "lead=2 worker=4"},
		{query: bus.UsageQuery{Since: at("10-24 22:00").AddDate(-400, 0, 0), Until: at("10-24 22:00").AddDate(400, 0, 0)}, want: "helper=8 lead=3 other=48 worker=4"},
		{query: bus.UsageQuery{By: team}, want: "lead=15 other=48"},
		{query: bus.UsageQuery{By: team, Name: "worker"}, want: "worker=12"},
		{query: bus.UsageQuery{By: day}, want: "2026-10-24=3 2026-10-25=12 2026-10-27=48"},
		// The 25th has 25 hours in Paris.
		{query: bus.UsageQuery{By: day, Zone: "Europe/Paris"}, want: "2026-10-24=1 2026-10-25=6 2026-10-26=8 2026-10-27=48"},
		{query: bus.UsageQuery{By: append(day, bus.ByTeam), Zone: "Nowhere", Offset: 2 * 3600}, want: "2026-10-24lead=1 2026-10-25lead=2 2026-10-26lead=12 2026-10-27other=48"},
		{caller: worker, want: "helper=8 worker=4"},
		{caller: worker, query: bus.UsageQuery{By: team}, want: "worker=12"},
		{caller: worker, query: bus.UsageQuery{By: day}, want: "2026-10-25=12"},
		{caller: worker, query: bus.UsageQuery{Name: "lead"}, want: "forbidden"},
		{query: bus.UsageQuery{Name: "nobody"}, want: "not_found"},
		{query: bus.UsageQuery{By: []bus.Grouping{"week"}}, want: "invalid"},
	} {
		rows, err := projections.Query(s.Store, func(v *projections.View) ([]bus.Usage, error) { return readUsage(v, c.caller, c.query) })
		got := string(bus.CodeOf(err))
		for _, row := range rows {
			got += fmt.Sprintf(" %s%s=%d", row.Day, row.Agent, row.Tokens.Input)
		}
		if strings.TrimSpace(got) != c.want {
			t.Errorf("%+v gives %s, not %s", c.query, got, c.want)
		}
	}
}
