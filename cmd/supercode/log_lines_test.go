package main

import (
	"strings"
	"testing"
	"time"

	"supercode/bus"
)

func TestALogsLinesAreSafeAndFitTheTerminal(t *testing.T) {
	const hostile = "\x1b]0;x\a\r\u202e\n09:00:00  owner  forged"
	for _, lines := range []logLines{{}, {full: true}} {
		printed := lines.format([]bus.Entry{
			{Kind: bus.MailEntry, Agent: hostile, To: hostile, Subject: hostile, ID: hostile, Text: hostile},
			{Kind: bus.ToolFailedEntry, Agent: "a", Tool: hostile, Text: hostile},
		})
		if strings.ContainsAny(printed, "\x1b\a\r\u202e") || strings.Contains(printed, "\n09:00:00") {
			t.Errorf("%+v prints %q", lines, printed)
		}
	}
	night := time.Date(2027, 1, 4, 23, 59, 0, 0, time.Local)
	lines := logLines{width: 80}
	got := lines.format([]bus.Entry{
		{At: night, Kind: bus.SaidEntry, Agent: "reviewer", Text: strings.Repeat("word ", 40)},
		{At: night.Add(time.Minute), Kind: bus.NoticeEntry, Agent: "supercode", To: "me", ReplyTo: "m-1", Text: "It failed."},
		{At: night.Add(time.Minute), Kind: bus.FailedEntry, Agent: "me", To: "b", ID: "m-1", Text: "b was deleted"},
		{At: night.Add(time.Minute), Kind: bus.TurnEndedEntry, Agent: "reviewer", Tokens: bus.Tokens{Input: 1500}, Cost: 120_000},
	})
	const want = `── Monday 4 January 2027
23:59:00  reviewer  said: word word word word word word word word word word wor…
── Tuesday 5 January 2027
00:00:00  me        ! its message to b failed: b was deleted  m-1
00:00:00  reviewer  · ended its turn (1.5k tokens, $0.12)
`
	if got != want {
		t.Errorf("it prints\n%s", got)
	}
}
