package queries

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/handlers/authority"
	"supercode/projections"
)

func readUsage(v *projections.View, caller bus.Caller, q bus.UsageQuery) ([]bus.Usage, error) {
	if len(q.By) == 0 {
		q.By = []bus.Grouping{bus.ByAgent}
	}
	if err := checkGroupings(q.By); err != nil {
		return nil, err
	}
	who := authority.Of(v, caller)
	named, err := authority.ResolveObserved(v, who, q.Name)
	if err != nil {
		return nil, err
	}
	var zone *time.Location
	if slices.Contains(q.By, bus.ByDay) {
		zone = zoneOf(q)
	}
	past, err := v.MeterReader()
	if err != nil {
		return nil, err
	}
	defer past.Close()
	sums := map[bus.Usage]bus.Spending{}
	for _, meter := range v.Meters() {
		row, counts := rowOf(v, who, q.By, named, meter)
		if !counts {
			continue
		}
		for day, used := range usedByDay(past, meter, q.Since, q.Until, zone) {
			row.Day = day
			sums[row] = sums[row].Plus(used)
		}
	}
	rows := make([]bus.Usage, 0, len(sums))
	for row, used := range sums {
		row.Spending = used
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b bus.Usage) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(strings.ToLower(a.Agent), strings.ToLower(b.Agent)), cmp.Compare(a.Mailbox, b.Mailbox))
	})
	return rows, nil
}

func checkGroupings(by []bus.Grouping) error {
	for _, grouping := range by {
		if grouping != bus.ByAgent && grouping != bus.ByTeam && grouping != bus.ByDay {
			return bus.Errorf(bus.Invalid, "--by takes agent, day or team, not %q", grouping)
		}
	}
	if slices.Contains(by, bus.ByAgent) && slices.Contains(by, bus.ByTeam) {
		return bus.Errorf(bus.Invalid, "--by takes agent or team, not both; day goes with either")
	}
	return nil
}

// rowOf gives the row, less its day, in which a meter counts, if it does.
func rowOf(v *projections.View, who authority.Principal, by []bus.Grouping, named []string, meter projections.Meter) (row bus.Usage, counts bool) {
	b, _ := v.Mailbox(meter.Mailbox)
	heads := []projections.Mailbox{b}
	if slices.Contains(by, bus.ByTeam) {
		heads = v.Lineage(b)
	}
	// The highest that the caller has asked for, and may see, heads the row.
	for _, head := range slices.Backward(heads) {
		if named != nil && !slices.Contains(named, head.ID) || authority.May(v, who, authority.Observe, authority.Target{Mailbox: head}) != nil {
			continue
		}
		if named == nil && !slices.Contains(by, bus.ByAgent) && !slices.Contains(by, bus.ByTeam) {
			return row, true
		}
		return bus.Usage{Agent: head.Name(), Mailbox: head.ID, Deleted: head.Deleted}, true
	}
	return row, false
}

func zoneOf(q bus.UsageQuery) *time.Location {
	if zone, err := time.LoadLocation(q.Zone); err == nil && q.Zone != "" && zone != time.Local {
		return zone
	}
	return time.FixedZone("", q.Offset)
}

// usedByDay yields what a meter has counted between two times, for each day on which a turn ended. With no zone, all that is one day, without a name.
func usedByDay(past projections.MeterReader, meter projections.Meter, since, until time.Time, zone *time.Location) iter.Seq2[string, bus.Spending] {
	return func(yield func(string, bus.Spending) bool) {
		if zone == nil && since.IsZero() && until.IsZero() {
			yield("", meter.Total)
			return
		}
		until = cmp.Or(until, time.Unix(0, meter.Latest+1))
		before, next := past.UsedBefore(meter, since)
		for !next.IsZero() && next.Before(until) {
			day, end := "", until
			if zone != nil {
				day = next.In(zone).Format(time.DateOnly)
				end = slices.MinFunc([]time.Time{until, nextMidnight(next.In(zone))}, time.Time.Compare)
			}
			var through bus.Spending
			through, next = past.UsedBefore(meter, end)
			if !yield(day, through.Minus(before)) {
				return
			}
			before = through
		}
	}
}

func nextMidnight(t time.Time) time.Time {
	midnight := time.Date(t.Year(), t.Month(), t.Day()+1, 0, 0, 0, 0, t.Location())
	if midnight.Day() == t.Day() { // the clocks skip it, and that day begins at one
		return midnight.Add(time.Hour)
	}
	return midnight
}
