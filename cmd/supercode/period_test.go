package main

import (
	"strings"
	"testing"
	"time"

	"supercode/bus"
)

func TestTimesAsPeopleTypeThem(t *testing.T) {
	zone := time.FixedZone("", 3600)
	now := time.Date(2027, 1, 4, 8, 30, 0, 0, zone) // a Monday
	show := func(t time.Time) string { return strings.TrimPrefix(t.In(zone).Format("2006-01-02 15:04"), "2027-") }
	for typed, want := range map[string]string{
		"2h": "01-04 06:30", "90m": "01-04 07:00", "1.5h": "01-04 07:00", "1d12h": "01-02 20:30", "-2h": "01-04 06:30", "1w": "2026-12-28 08:30",
		"2 Hours ago": "01-04 06:30", "an hour ago": "01-04 07:30", "10 mins": "01-04 08:20", "now": "01-04 08:30",
		"07:00": "01-04 07:00", "09:00": "01-03 09:00", "7:15:30": "01-04 07:15", "9pm": "01-03 21:00", "7:30 AM": "01-04 07:30", "midnight": "01-04 00:00",
		"today": "01-04 00:00", " Yesterday ": "01-03 00:00", "monday": "01-04 00:00", "last monday": "2026-12-28 00:00", "fri": "01-01 00:00",
		"2027-01-02": "01-02 00:00", "2027/1/2": "01-02 00:00", "2 Jan": "01-02 00:00", "December 24": "2026-12-24 00:00", "Jan 2, 2027": "01-02 00:00",
		"yesterday 18:00": "01-03 18:00", "saturday at noon": "01-02 12:00", "2027-01-02 09:30": "01-02 09:30", "2027-01-02T09:30": "01-02 09:30",
		"2027-01-02T09:30:00.5Z": "01-02 10:30", "2027-01-02 09:30:00 UTC": "01-02 10:30", "2027-01-02 09:30:00-05:00": "01-02 15:30",
	} {
		if since, _, err := (period{since: typed}).bounds(now); err != nil || show(since) != want {
			t.Errorf("%q is %s, not %s: %v", typed, show(since), want, err)
		}
	}
	for p, want := range map[period]string{
		{"22:00", "06:00"}: "01-04 06:00", {"22:00", "09:00"}: "01-04 09:00", {"fri", "09:00"}: "01-01 09:00",
		{"yesterday", "yesterday"}: "01-04 00:00", {"", "1h"}: "01-04 07:30",
	} {
		if _, until, err := p.bounds(now); err != nil || show(until) != want {
			t.Errorf("%v ends at %s, not %s: %v", p, show(until), want, err)
		}
	}
	for _, p := range []period{{since: "5"}, {since: "5ms"}, {since: "soon"}, {since: "25:00"}, {since: "01/02/2027"}, {since: "2027-02-30"}, {until: "é"}, {"1h", "2h"}} {
		if since, until, err := p.bounds(now); bus.CodeOf(err) != bus.Invalid {
			t.Errorf("%v is from %s to %s: %v", p, since, until, err)
		}
	}
}
