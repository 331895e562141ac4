//go:build linux

package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func request(seq int, told ...string) model.Request {
	r := model.Request{Seq: seq}
	for _, text := range told {
		r.Items = append(r.Items, model.Item{Role: model.User, Text: text}, model.Item{Role: model.Assistant, Text: "I read " + text})
	}
	return r
}

// sound is a round without a fault: 1 to 3 go to an agent, 3 is an ask, and 4 and 5 go to a reader that is killed once.
func sound() evidence {
	var e evidence
	for i, to := range []string{"agent", "agent", "agent", "reader", "reader"} {
		l := &letter{token: tokenOf(int64(i + 1)), from: "sender", to: to, id: fmt.Sprint("m-", i)}
		l.report.Message = bus.Message{ID: l.id, Body: l.token, State: bus.Delivered}
		e.letters = append(e.letters, l)
	}
	e.requests = []model.Request{request(0, "tok1x"), request(1, "tok1x", "tok2x tok3x")}
	ask := e.letters[2]
	ask.ask, ask.report.State, ask.settlers = true, bus.Answered, []bus.Message{{Body: answerTo(e.requests[1])}}
	e.readings = []reading{{"reader", "tok4x", false}, {"reader", "tok4x tok5x", true}}
	return e
}

func TestTheCheckerPassesASoundRound(t *testing.T) {
	if v := check(sound()); len(v.faults) > 0 || v.reprinted != 1 {
		t.Errorf("%+v", v)
	}
}

func TestTheCheckerFindsEachKindOfFault(t *testing.T) {
	for _, c := range []struct {
		name    string
		kind    faultKind
		subject string
		spoil   func(e *evidence)
	}{
		{"never in a request", lost, "tok2x", func(e *evidence) { e.requests[1] = request(1, "tok1x", "tok3x") }},
		{"only in a side request", lost, "tok2x", func(e *evidence) {
			e.requests = []model.Request{request(0, "tok2x"), request(1, "tok1x", "tok3x")}
			e.requests[0].Side = true
		}},
		{"dropped from the conversation", forgotten, "tok2x", func(e *evidence) { e.requests = append(e.requests, request(2, "tok1x", "tok3x")) }},
		{"never printed", lost, "tok5x", func(e *evidence) { e.readings[1].printed = "tok4x" }},
		{"gone from the log", lost, "tok1x", func(e *evidence) { e.letters[0].report = bus.Report{} }},
		{"twice in a conversation", doubled, "tok1x", func(e *evidence) { e.requests[0] = request(0, "tok1x", "tok1x") }},
		{"twice in a reading", doubled, "tok5x", func(e *evidence) { e.readings[1].printed += " tok5x" }},
		{"printed after it was read", doubled, "tok4x", func(e *evidence) { e.readings[0].finished = true }},
		{"back from an earlier round", doubled, "tok9x", func(e *evidence) { e.readings[1].printed += " tok9x" }},
		{"swapped in a conversation", disordered, "tok1x", func(e *evidence) { e.requests[1] = request(1, "tok2x", "tok1x", "tok3x") }},
		{"overtaken between requests", disordered, "tok1x", func(e *evidence) { e.requests[0] = request(0, "tok2x") }},
		{"overtaken between readings", disordered, "tok4x", func(e *evidence) { e.readings[0].printed = "tok5x" }},
		{"in another's inbox", strayed, "tok1x", func(e *evidence) { e.readings[1].printed += " tok1x" }},
		{"still unread", misreported, "tok1x", func(e *evidence) { e.letters[0].report.State = bus.Stored }},
		{"an open ask", unsettled, "tok3x", func(e *evidence) { e.letters[2].report.State, e.letters[2].settlers = bus.Delivered, nil }},
		{"two answers", unsettled, "tok3x", func(e *evidence) { e.letters[2].settlers = slices.Repeat(e.letters[2].settlers, 2) }},
		{"answered and failed", unsettled, "tok3x", func(e *evidence) { e.letters[2].report.State = bus.MailFailed }},
		{"an earlier turn's answer", unsettled, "tok3x", func(e *evidence) { e.letters[2].settlers[0].Body = answerTo(e.requests[0]) }},
		{"a survivor", leftOver, "sleep", func(e *evidence) { e.survivors = []string{"sleep"} }},
	} {
		e := sound()
		c.spoil(&e)
		if faults := check(e).faults; len(faults) != 1 || faults[0].kind != c.kind || faults[0].subject != c.subject {
			t.Errorf("%s: want %s %s, got %+v", c.name, c.subject, c.kind, faults)
		}
	}
}

func TestAnOrphanInItsOwnSessionIsFound(t *testing.T) {
	if err := adoptOrphans(); err != nil {
		t.Fatal(err)
	}
	orphaning := exec.Command("setsid", "sh", "-c", "sleep 60 &")
	orphaning.Env = []string{"PATH=/usr/bin:/bin"}
	if err := orphaning.Run(); err != nil {
		t.Fatal(err)
	}
	if left := survivors(0, func(process) bool { return false }); len(left) != 1 {
		t.Errorf("the survivors are %q", left)
	}
}

func TestShortTorture(t *testing.T) {
	world.SkipIfShort(t)
	var out strings.Builder
	ctx, cancel := context.WithTimeout(t.Context(), 5*world.Patience)
	defer cancel()
	both := []string{"claude-code", "codex"}
	err := torture(ctx, options{seed: 1, kills: len(blows), perRound: len(blows), harnesses: both, terminals: both, out: &out})
	if t.Log(out.String()); err != nil {
		t.Fatal(err)
	}
	for _, b := range blows {
		must.Contain(t, "the summary", out.String(), " 1  kills: "+b.name+"\n")
	}
}
