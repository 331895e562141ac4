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

// FuzzStream gives each line to the protocol's reader, and the last as the prompt's result.
func FuzzStream(f *testing.F) {
	f.Add([]byte(`{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"hi"}}}}
{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call","toolCallId":"t","status":"in_progress","content":[{}]}}}
{"id":1,"method":"session/request_permission","params":{"toolCall":{"toolCallId":"t"},"options":[{"kind":"allow_once","optionId":"y"}]}}
{"stopReason":"end_turn","usage":{"totalTokens":3}}`), true)
	f.Add([]byte(`{"method":"session/update","params":{"update":{"sessionUpdate":"user_message_chunk","content":{"text":"a"}}}}`), false)
	f.Fuzz(func(t *testing.T, data []byte, opened bool) {
		c := &conn{Pipe: stdio.New(nil), command: command{argv: []string{"agent"}}, dialect: &geminiDialect{}, requests: map[string]*request{}}
		c.peer = jsonrpc.Peer{Send: c.Send, Handle: c.handle}
		if opened {
			c.session.ID = "s"
		}
		c.turn = &turn{tools: map[string]*tool{}, prompt: &prompt{id: "a", text: "a"}}
		c.Output(bus.Output{Kind: bus.TurnBegan})
		var result promptResult
		for line := range bytes.Lines(data) {
			c.peer.Receive(line)
			result = harness.Parse[promptResult](line)
		}
		c.returned(result, nil)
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
