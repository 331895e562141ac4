package main

import (
	"slices"
	"testing"
	"time"
)

func TestRowsSayWhatWasMeasured(t *testing.T) {
	ms := func(n float64) quantity { return duration(time.Duration(n * float64(time.Millisecond))) }
	for _, c := range []struct {
		row  row
		want []string
	}{
		{row{"send", ms(4), "empty", ms(1), atMost(4)}, []string{"send", "4 ms", "empty: 1 ms", "4.00×", "≤ 4×", "met"}},
		{row{"send", ms(4.0149), "empty", ms(1), atMost(4)}, []string{"send", "4.01 ms", "empty: 1 ms", "4.01×", "≤ 4×", "MISSED"}},
		{row{"many", rate(12345, ms(1000)), "bare", rate(10000, ms(2000)), atLeast(3)}, []string{"many", "12,300/s", "bare: 5,000/s", "2.47×", "≥ 3×", "MISSED"}},
		{row{work: "idle", figure: megabytes(41e6), target: within(megabytes(40e6))}, []string{"idle", "41 MB", "", "", "≤ 40 MB", "MISSED"}},
		{row{work: "start", figure: ms(1500)}, []string{"start", "1.5 s", "", "", "", ""}},
	} {
		if got := c.row.cells(); !slices.Equal(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestTrialsTakeTurnsAndGiveTheirMedians(t *testing.T) {
	var order string
	scripted := func(name string, times ...time.Duration) trial {
		return func() (took time.Duration) {
			order, took, times = order+name, times[0], times[1:]
			return took
		}
	}
	b := &bench{ctx: t.Context()}
	got := b.medians(rounds{4, time.Hour}, scripted("a", 1, 900, 2, 4), scripted("b", 7, 7, 0, 9))
	if want := []quantity{duration(3), duration(7)}; !slices.Equal(got, want) || order != "abbaabba" {
		t.Errorf("got %v in the order %s, want %v", got, order, want)
	}
}
