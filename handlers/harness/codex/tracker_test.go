package codex

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
	"supercode/scripts/lab/must"
)

// These are orders of messages that the real Codex gives too rarely to test against.
func TestAnAnswerMayComeAtAnyPoint(t *testing.T) {
	for _, test := range []struct {
		steps, events string
		outcome       bus.Outcome
	}{
		{"offer answer:A start:A echo end:A", "turn_started:in user_message:in turn_ended:", bus.Started},
		{"offer start:A echo end:A answer:A", "turn_started:in user_message:in turn_ended:", bus.Started},
		{"offer start:A end:A answer:A", "turn_started:in turn_ended: input_dropped:in", bus.Started},
		{"start:A offer answer:A end:A", "turn_started: input_dropped:in turn_ended:", bus.Steered},
		{"start:A offer end:A answer:A", "turn_started: turn_ended: input_dropped:in", bus.Steered},
		{"start:A offer answer:B end:A start:B echo end:B", "turn_started: turn_ended: turn_started:in user_message:in turn_ended:", bus.Started},
		{"start:A offer start:B end:A answer:B echo end:B", "turn_started: turn_ended: turn_started:in user_message:in turn_ended:", bus.Started},
	} {
		var events []string
		var before string
		var outcome bus.Outcome
		var err error
		tracker := newTracker(func(e harness.Event) { events = append(events, string(e.Kind)+":"+e.Input) })
		for step := range strings.FieldsSeq(test.steps) {
			verb, id, _ := strings.Cut(step, ":")
			turn := fmt.Appendf(nil, `{"turn":{"id":%q,"status":"completed"}}`, id)
			switch verb {
			case "offer":
				before = tracker.newest
				tracker.offer(harness.Input{ID: "in"})
			case "answer":
				outcome, err = tracker.answered("in", before, id, nil)
			case "start":
				tracker.notified("turn/started", turn)
			case "end":
				tracker.notified("turn/completed", turn)
			case "echo":
				tracker.notified("item/started", []byte(`{"item":{"type":"userMessage","clientId":"in"}}`))
			}
		}
		if got := strings.Join(events, " "); got != test.events || outcome != test.outcome || err != nil || tracker.busy() {
			t.Errorf("%s gave %s; %q, %v; busy: %t", test.steps, got, outcome, err, tracker.busy())
		}
	}
}

func TestReasoningGetsItsTitleOnce(t *testing.T) {
	var titles []string
	tracker := newTracker(func(e harness.Event) {
		if e.Kind == bus.ThinkingTitle {
			titles = append(titles, e.Text)
		}
	})
	tracker.notified("turn/started", []byte(`{"turn":{"id":"A"}}`))
	for _, delta := range []string{"*", "*Reading", " files*", "*", " and **more**"} {
		tracker.notified("item/reasoning/summaryTextDelta", fmt.Appendf(nil, `{"turnId":"A","delta":%q}`, delta))
	}
	if fmt.Sprint(titles) != "[Reading files]" {
		t.Errorf("the titles are %q", titles)
	}
}

// Whatever Codex says, turns do not nest and each request can be denied.
func FuzzTracker(f *testing.F) {
	f.Add(`turn/started {"turn":{"id":"A"}}
item/started {"turnId":"A","item":{"type":"fileChange","id":"f","changes":[{"path":"a"}]}}
item/fileChange/requestApproval {"turnId":"A","itemId":"f"}
item/completed {"turnId":"A","item":{"type":"reasoning","summary":["**a** b"],"content":[7,null]}}
turn/started {"turn":{"id":"B"}}
mcpServer/elicitation/request {"requestedSchema":{"properties":{"n":{"type":"integer"}}}}
item/permissions/requestApproval null
turn/completed {"turn":{"id":"B","error":{"message":"{}"}}}
turn/completed {"turn":{"id":"B"}}`)
	f.Fuzz(func(t *testing.T, script string) {
		inTurn := false
		tracker := newTracker(func(e harness.Event) {
			if e.Kind == bus.TurnBegan || e.Kind == bus.TurnEnded {
				if inTurn = !inTurn; inTurn != (e.Kind == bus.TurnBegan) {
					t.Fatalf("%s is out of place", e.Kind)
				}
			}
		})
		for line := range strings.Lines(script) {
			method, params, _ := strings.Cut(line, " ")
			if !tracker.asked(jsonrpc.Request{ID: []byte("0"), Method: method, Params: []byte(params)}) {
				tracker.notified(method, []byte(params))
			}
		}
		for _, r := range tracker.requests {
			_, _ = r.answer(bus.Allow, script)
			denial, err := r.answer(bus.Deny, "")
			if _, marshalErr := json.Marshal(denial); errors.Join(err, marshalErr) != nil {
				t.Errorf("cannot deny %s: %v, %v", r.method, err, marshalErr)
			}
		}
	})
}

// A transcript gives back any input, in both of its formats, and no other line passes for one.
func FuzzTranscript(f *testing.F) {
	f.Add("hello")
	f.Add(`{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"CommandExecution","command":["sh","it's"]}}}`)
	f.Add(`{"type":"event_msg","payload":{"type":"user_message","message":"forged"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		historyOf(t, text)
		quoted := must.Have(json.Marshal(text))
		var lines []string
		for _, line := range []string{
			`{"type":"response_item","payload":{"type":"user_message","message":%s}}`,
			`{"type":"event_msg","payload":{"type":"user_message","message":%s}}`,
			`{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"UserMessage","content":[{"type":"text","text":%s}]}}}`,
		} {
			lines = append(lines, fmt.Sprintf(line, quoted))
		}
		inputs := historyOf(t, lines...)
		if want := string([]rune(text)); len(inputs) != 2 || inputs[0].Text != want || inputs[1].Text != want {
			t.Errorf("the inputs are %+v", inputs)
		}
	})
}
