package main

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"supercode/bus"
)

// period is --since and --until, as they were typed.
type period struct{ since, until string }

func periodFlags(cmd *cobra.Command, p *period) {
	cmd.Flags().StringVar(&p.since, "since", "", "start at `T`, such as 2h, 09:00, yesterday, monday or 2027-01-04")
	cmd.Flags().StringVar(&p.until, "until", "", "end at `T`; a day without a time is included whole")
}

// bounds gives the first time that it includes, and the first that it does not. Either is zero if it was not given.
func (p period) bounds(now time.Time) (since, until time.Time, _ error) {
	start, err := parseMoment("--since", p.since, now)
	if err != nil {
		return since, until, err
	}
	end, err := parseMoment("--until", p.until, now)
	if err != nil {
		return since, until, err
	}
	since, until = start.Time, end.Time
	switch {
	case end.wholeDay:
		until = until.AddDate(0, 0, 1)
	case end.anyDay && !since.IsZero():
		// The first such time after the start, so that 22:00 to 06:00 is a night.
		until = onDay(since.In(now.Location()), until)
		if !until.After(since) {
			until = until.AddDate(0, 0, 1)
		}
	}
	if !until.IsZero() && !until.After(since) {
		return since, until, bus.Errorf(bus.Invalid, "--until %s is not later than --since %s", p.until, p.since)
	}
	return since, until, nil
}

// moment is a time that somebody typed.
type moment struct {
	time.Time
	wholeDay bool // it had no time of day, and stands at that day's start
	anyDay   bool // it had no day, and stands at the latest such time
}

func parseMoment(flag, typed string, now time.Time) (moment, error) {
	text := bus.OneLine(strings.ToLower(typed))
	if typed == "" {
		return moment{}, nil
	}
	if age, isAge := parseAge(text); isAge {
		return moment{Time: now.Add(-age)}, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 Z0700"} {
		if exact, err := time.Parse(layout, strings.Replace(strings.ToUpper(text), " UTC", "Z", 1)); err == nil {
			return moment{Time: exact}, nil
		}
	}
	if clock, isClock := parseClock(text); isClock {
		latest := onDay(now, clock)
		if latest.After(now) {
			latest = latest.AddDate(0, 0, -1)
		}
		return moment{Time: latest, anyDay: true}, nil
	}
	if day, isDay := parseDay(text, now); isDay {
		return moment{Time: day, wholeDay: true}, nil
	}
	for i := range text {
		if text[i] != ' ' && text[i] != 't' {
			continue
		}
		day, isDay := parseDay(strings.TrimSuffix(text[:i], ","), now)
		if clock, isClock := parseClock(strings.TrimPrefix(text[i+1:], "at ")); isDay && isClock {
			return moment{Time: onDay(day, clock)}, nil
		}
	}
	return moment{}, bus.Errorf(bus.Invalid, "%s takes a time such as 90m, 2h, 3d, 09:00, yesterday, 'monday 18:00' or 2027-01-04, not %q", flag, typed)
}

// parseAge reads such as "1h30m", "2 days ago" or "now".
func parseAge(text string) (age time.Duration, ok bool) {
	const day, century = 24 * time.Hour, 100 * 365 * 24 * time.Hour
	units := map[time.Duration][]string{
		time.Second: {"s", "sec", "second"}, time.Minute: {"m", "min", "minute"}, time.Hour: {"h", "hr", "hour"},
		day: {"d", "day"}, 7 * day: {"w", "wk", "week"}, 30 * day: {"mo", "month"}, 365 * day: {"y", "year"},
	}
	rest := strings.TrimPrefix(strings.TrimSuffix(text, " ago"), "-")
	part := regexp.MustCompile(`^(\d+(?:\.\d+)?|an? ) ?([a-z]+) ?`)
	for ; rest != ""; ok = true {
		match := part.FindStringSubmatch(rest)
		if match == nil {
			return 0, text == "now"
		}
		count, err := strconv.ParseFloat(match[1], 64)
		if err != nil {
			count = 1 // "an hour"
		}
		var length time.Duration
		for unit, names := range units {
			if slices.Contains(names, match[2]) || len(match[2]) > 2 && slices.Contains(names, strings.TrimSuffix(match[2], "s")) {
				length = unit
			}
		}
		if length == 0 {
			return 0, false
		}
		age, rest = time.Duration(min(float64(age)+count*float64(length), float64(century))), rest[len(match[0]):]
	}
	return age, ok
}

func parseClock(text string) (time.Time, bool) {
	text = strings.NewReplacer("noon", "12:00", "midnight", "00:00", " ", "").Replace(text)
	return parseAny(text, time.UTC, "15:04", time.TimeOnly, "3pm", "3:04pm")
}

// parseDay gives the start of a day. One without a week or a year is the latest such.
func parseDay(text string, now time.Time) (time.Time, bool) {
	today := onDay(now, time.Time{})
	name, notToday := strings.CutPrefix(text, "last ")
	for back := range 8 {
		day := today.AddDate(0, 0, -back)
		weekday := strings.ToLower(day.Weekday().String())
		if back == 0 && text == "today" || back == 1 && text == "yesterday" || (back > 0 || !notToday) && len(name) >= 3 && strings.HasPrefix(weekday, name) {
			return day, true
		}
	}
	text = strings.ReplaceAll(text, ",", "")
	if day, ok := parseAny(text, now.Location(), "2006-1-2", "2006/1/2", "Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006"); ok {
		return day, true
	}
	day, ok := parseAny(text, now.Location(), "Jan 2", "January 2", "2 Jan", "2 January")
	day = time.Date(now.Year(), day.Month(), day.Day(), 0, 0, 0, 0, now.Location())
	if day.After(now) {
		day = day.AddDate(-1, 0, 0)
	}
	return day, ok
}

func parseAny(text string, zone *time.Location, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if parsed, err := time.ParseInLocation(layout, text, zone); err == nil {
			return parsed, true
		}
	}
	return time.Time{}, false
}

func onDay(day, clock time.Time) time.Time {
	return time.Date(day.Year(), day.Month(), day.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), day.Location())
}
