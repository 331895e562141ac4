package opencode

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
	"supercode/scripts/lab/hosted"
)

func FuzzEvents(f *testing.F) {
	f.Add([]byte(`{"type":"session.status","properties":{"sessionID":"s","status":{"type":"busy"}}}
{"type":"message.updated","properties":{"sessionID":"s","info":{"id":"m2","role":"assistant","parentID":"m1"}}}
{"type":"message.part.updated","properties":{"sessionID":"s","part":{"messageID":"m2","type":"tool","callID":"t","state":{"status":"running"}}}}
{"type":"permission.asked","properties":{"id":"p","sessionID":"s","permission":"bash"}}
{"type":"message.updated","properties":{"sessionID":"s","info":{"id":"m2","role":"assistant","time":{"completed":1}}}}
{"type":"session.status","properties":{"sessionID":"s","status":{"type":"idle"}}}`), false)
	f.Add([]byte(`{"type":"session.execution.started","data":{"sessionID":"s"}}
{"type":"session.inbox.delivered","data":{"sessionID":"s","inboxID":"m1"}}
{"type":"session.tool.success","data":{"sessionID":"s","id":"t","metadata":{"shellID":"w","status":"running"}}}
{"type":"form.created","data":{"form":{"id":"f","sessionID":"s","fields":[{"key":"q"}]}}}
{"type":"session.execution.failed","data":{"sessionID":"s","error":{"status":429}}}`), true)
	stub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"data":{"id":"m1"}}`) }))
	defer stub.Close()
	f.Fuzz(func(t *testing.T, data []byte, isV2 bool) {
		c := newConn(&server{pipe: stdio.New(nil), url: stub.URL, isV2: isV2}, bus.Session{ID: "s"})
		if _, err := c.Submit(t.Context(), harness.Input{ID: "a", Text: "a"}); err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(data) {
			c.receive(line)
		}
		c.Finish(nil)
		hosted.WantOrderly(t, c.Events())
	})
}
