package pi

import (
	"bytes"
	"testing"

	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
	"supercode/scripts/lab/hosted"
)

func FuzzStream(f *testing.F) {
	f.Add([]byte(`{"type":"response","command":"get_state","data":{"sessionId":"s"}}
{"type":"response","command":"prompt","success":true}
{"type":"agent_start"}
{"type":"message_end","message":{"role":"user","content":"a"}}
{"type":"message_update","assistantMessageEvent":{"type":"text_delta","delta":"hi"}}
{"type":"tool_execution_start","toolCallId":"t","args":{}}
{"type":"extension_ui_request","id":"r","method":"confirm","title":"sure?"}
{"type":"message_end","message":{"role":"assistant","stopReason":"stop","content":[{"type":"text","text":"hi"}]}}
{"type":"agent_end"}
{"type":"response","command":"get_state","data":{"sessionId":"s"}}`))
	f.Add([]byte(`{"type":"response","command":"get_state","data":{"sessionId":"s"}}
{"type":"response","command":"get_state","success":false}
{"type":"response","command":"get_state","data":{"sessionId":"s"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		c := &conn{Pipe: stdio.New(nil), ready: make(chan struct{}), dialogs: map[string]*dialog{}}
		for _, id := range []string{"a", "b"} {
			if _, err := c.Submit(t.Context(), harness.Input{ID: id, Text: id}); err != nil {
				t.Fatal(err)
			}
		}
		for line := range bytes.Lines(data) {
			c.receive(line)
		}
		c.withdrawDialogs()
		c.Finish(nil)
		hosted.WantOrderly(t, c.Events())
	})
}

func FuzzTranscript(f *testing.F) {
	f.Add([]byte(`{"type":"message","message":{"role":"user","content":[{"type":"text","text":"a"}]}}
{"type":"message","message":{"role":"assistant","stopReason":"toolUse","content":[{"type":"toolCall","id":"t","arguments":{}}]}}
{"type":"message","message":{"role":"toolResult","toolCallId":"t","content":"out"}}
{"type":"message","message":{"role":"assistant","stopReason":"error"}}
{"type":"compaction","summary":"cut sh`))
	hosted.FuzzHistory(f, Harness{})
}
