package remote

import (
	"bufio"
	"strings"
	"testing"

	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/harness"
	"supercode/scripts/lab/hosted"
)

func FuzzEvents(f *testing.F) {
	f.Add(`: a comment
data: {"sequence":1,"kind":"user_message","payload":{"turn_id":"t","input_id":"i","text":"a"}}

data: {"sequence":2,"kind":"tool_call_started","payload":{"id":"c","arguments":"{}"}}
data: {"sequence":3,"kind":"request","payload":{"request":{"id":1,"kind":"approval"}}}
data: {"sequence":4,"kind":"turn_failed","payload":{"turn_id":"t","text":7}}
`)
	f.Fuzz(func(t *testing.T, text string) {
		c := &Conn{feed: harness.NewFeed(), inputs: map[string]string{"i": "ours"}, pending: map[int64]protocol.Request{}}
		stream := &Stream{lines: bufio.NewReader(strings.NewReader(text))}
		for event, err := stream.Next(); err == nil; event, err = stream.Next() {
			c.translate(event)
		}
		c.feed.Finish(nil)
		hosted.WantOrderly(t, c.feed.Events())
	})
}
