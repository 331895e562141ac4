package acp

import (
	"bytes"
	"testing"

	"supercode/bus"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
	"supercode/scripts/lab/hosted"
)

// FuzzStream gives each line to the readers of both the protocol and OpenCode's events, and the last as the prompt's result.
func FuzzStream(f *testing.F) {
	f.Add([]byte(`{"type":"message.part.updated","properties":{"part":{"sessionID":"s","messageID":"m1","text":"a"}}}
{"type":"message.updated","properties":{"info":{"id":"m2","sessionID":"s","role":"assistant","parentID":"m1"}}}
{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"hi"}}}}
{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call","toolCallId":"t","status":"in_progress","content":[{}]}}}
{"id":1,"method":"session/request_permission","params":{"toolCall":{"toolCallId":"t"},"options":[{"kind":"allow_once","optionId":"y"}]}}
{"stopReason":"end_turn","usage":{"totalTokens":3}}`), true)
	f.Add([]byte(`{"method":"session/update","params":{"update":{"sessionUpdate":"user_message_chunk","content":{"text":"a"}}}}`), false)
	f.Fuzz(func(t *testing.T, data []byte, opened bool) {
		c := &conn{Pipe: stdio.New(nil), dialect: dialect{argv: []string{"agent"}}, can: bus.Capabilities{Steer: true}, requests: map[string]*request{}}
		if c.peer = (jsonrpc.Peer{Send: c.Send, Handle: c.handle}); opened {
			c.session.ID = "s"
		}
		first, err := c.admit(harness.Input{ID: "a", Text: "a"})
		if _, steerErr := c.admit(harness.Input{ID: "b", Text: "b"}); err != nil || steerErr != nil {
			t.Fatal(err, steerErr)
		}
		var result promptResult
		for line := range bytes.Lines(data) {
			c.peer.Receive(line)
			c.observed(harness.Parse[serverEvent](line))
			result = harness.Parse[promptResult](line)
		}
		c.returned(first, result, nil)
		c.Finish(nil)
		hosted.WantOrderly(t, c.Events())
	})
}

func FuzzGeminiTranscript(f *testing.F) {
	f.Add([]byte(`{"id":"1","type":"user","content":[{"text":"a"},{"functionResponse":{"id":"t","response":{"output":"out"}}}]}
{"id":"2","type":"gemini","content":"hi","thoughts":[{"description":"hm"}],"toolCalls":[{"id":"t","args":{}}]}
{"id":"2","type":"gemini","content":"hi"}
{"$patch":{"removeIds":["1"]}}
`))
	hosted.FuzzHistory(f, Gemini{})
}
