package claude

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

const sampleTranscript = `{"type":"queue-operation","operation":"enqueue","content":"never taken"}
{"type":"user","message":{"content":"<command-name>/model</command-name>"}}
{"type":"user","isMeta":true,"message":{"content":"a caveat"}}
{"type":"user","promptSource":"sdk","message":{"content":"[Request interrupted by user] is my text"}}
{"type":"assistant","message":{"id":"a","stop_reason":"tool_use","usage":{"input_tokens":9,"output_tokens":1},"content":[{"type":"thinking","thinking":"hm"}]}}
{"type":"assistant","message":{"id":"a","stop_reason":"tool_use","usage":{"input_tokens":9,"output_tokens":4},"content":[{"type":"tool_use","id":"t","name":"Bash","input":{}}]}}
{"type":"assistant","isSidechain":true,"message":{"id":"s","stop_reason":"end_turn","content":"a subagent"}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":[{"type":"text","text":"out"}]}]}}
{"type":"attachment","attachment":{"type":"queued_command","prompt":[{"type":"text","text":"steer"}]}}
{"type":"assistant","message":{"id":"b","stop_reason":"end_turn","usage":{"input_tokens":1,"output_tokens":1},"content":"one"}}
{"type":"assistant","message":{"id":"b","stop_reason":"end_turn","usage":{"input_tokens":1,"output_tokens":1},"content":"two"}}
{"type":"system","subtype":"turn_duration"}
{"type":"user","message":{"content":"cut off by a cra
{"type":"user","isCompactSummary":true,"message":{"content":"gist"}}
{"type":"user","message":{"content":"stop soon"}}
{"type":"user","message":{"content":[{"type":"text","text":"[Request interrupted by user]"}]}}
{"type":"user","message":{"content":"fail"}}
{"type":"assistant","isApiErrorMessage":true,"message":{"content":"API Error"}}
`

func TestHistory(t *testing.T) {
	path := t.TempDir() + "/session.jsonl"
	put(t, path, sampleTranscript+`{"type":"user","message":{"content":"half written"}}`)
	var got []string
	offset, err := Harness{}.History(path, 0, func(e harness.Event) {
		o := e.Output
		text := o.Text
		if o.Tool != nil {
			text = o.Tool.Name + " " + o.Tool.Output
		} else if o.End != nil {
			text = fmt.Sprint(o.End.Status, " ", o.End.Text, o.End.Error, " ", o.End.Tokens)
		}
		got = append(got, strings.TrimSpace(string(o.Kind)+" "+text))
	})
	if offset != int64(len(sampleTranscript)) || err != nil {
		t.Errorf("stopped at %d: %v", offset, err)
	}
	want := []string{
		"turn_started", "user_message [Request interrupted by user] is my text", "model_heard", "thinking_delta hm", "tool_started Bash", "tool_ended Bash out",
		"user_message steer", "model_heard", "text_delta one", "text_delta two", "turn_ended completed two {10 5}", "compacted gist",
		"turn_started", "user_message stop soon", "turn_ended interrupted  {0 0}",
		"turn_started", "user_message fail", "turn_ended failed API Error {0 0}",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// FuzzTranscript checks that any file gives whole output, and no turn within another.
func FuzzTranscript(f *testing.F) {
	f.Add([]byte(sampleTranscript))
	f.Add([]byte("null\n[]\n" + `{"type":"user","origin":3,"message":{"content":[null,7,{"type":"tool_result","content":{}}]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		open := false
		h := history{calls: toolCalls{}, each: func(e harness.Event) {
			o := e.Output
			isTool := o.Kind == bus.ToolStarted || o.Kind == bus.ToolEnded
			if o.Kind == bus.TurnBegan && open || (o.Kind == bus.TurnEnded) != (o.End != nil) || isTool != (o.Tool != nil) {
				t.Fatalf("unexpected %+v", o)
			}
			open = o.Kind == bus.TurnBegan || open && o.Kind != bus.TurnEnded
		}}
		for line := range bytes.Lines(data) {
			h.read(line, 0)
		}
		h.flush()
	})
}

// FuzzStream checks that whatever follows two inputs, turns alternate and no input is settled twice or forgotten.
func FuzzStream(f *testing.F) {
	f.Add([]byte(`{"type":"user","isReplay":true,"uuid":"a"}
{"type":"command_lifecycle","command_uuid":"a","state":"started"}
{"type":"system","subtype":"init"}
{"type":"user","isReplay":true,"uuid":"b"}
{"type":"stream_event","event":{"type":"content_block_delta","delta":{"type":"text_delta","text":"hi"}}}
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t","name":"Bash","input":{}}]}}
{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool","tool_name":"AskUserQuestion","input":null}}
{"type":"control_cancel_request","request_id":"r"}
{"type":"system","subtype":"compact_boundary"}
{"type":"result","is_error":true,"errors":["no"]}`))
	f.Add([]byte(`{"type":"command_lifecycle","command_uuid":"a","state":"cancelled"}
{"type":"command_lifecycle","command_uuid":"b","state":"cancelled"}
a banner
{"type":"result","usage":"none","message":"text"}
{"type":"result"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		c := &conn{Pipe: stdio.New(nil), prompts: map[string]prompt{}, awaited: map[string]func(response){}}
		c.turns = newTurns(c.Emit)
		c.turns.submit(line{uuid: "a", input: "a"})
		c.turns.submit(line{uuid: "b", input: "b"})
		for line := range bytes.Lines(data) {
			c.receive(line)
		}
		c.Finish(nil)

		open, seen := false, map[string]int{}
		for _, l := range c.turns.waiting {
			seen[l.input]++
		}
		for event := range c.Events() {
			switch event.Kind {
			case bus.TurnBegan, bus.TurnEnded:
				if open = !open; open != (event.Kind == bus.TurnBegan) {
					t.Errorf("%s is out of order", event.Kind)
				}
			case bus.InputTaken, harness.InputDropped, harness.InputBlocked:
				seen[event.Input]++
			}
		}
		if seen["a"] != 1 || seen["b"] != 1 {
			t.Errorf("the inputs are accounted for %v times", seen)
		}
	})
}
