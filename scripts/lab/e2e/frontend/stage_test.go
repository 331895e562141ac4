// Package frontend_test proves the frontend protocol, its client and the terminal views against hosted harnesses.
package frontend_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/harness/remote"
	"supercode/scripts/lab/linked"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// floodDeltas come to 6 MB, which is more than the sockets of a stalled reader hold.
const floodDeltas = 5000

// stage is a world with one real Claude Code, whose model does what the words of a prompt say.
type stage struct {
	*world.World
	machine *linked.Machine
	receipt bus.Endpoint
	// resume lets one "pause" go on.
	resume chan struct{}
}

func newStage(t *testing.T, config string) *stage {
	t.Parallel()
	s := &stage{World: world.ForTest(t, "claude-code"), resume: make(chan struct{})}
	s.machine = must.Get(linked.Name(s.World, "laptop", config))(t)
	s.Model.Script(s.reply)
	s.Must(t, "agent", "create", "reviewer", "--harness", "claude-code")
	s.receipt = world.MustJSON[bus.Endpoint](t, s.World, "agent", "endpoint", "reviewer")
	return s
}

func (s *stage) reply(r model.Request) model.Reply {
	switch said := r.Fresh(); {
	case r.Side:
		return model.Reply{}
	case r.AfterTool():
		return model.Reply{Text: "That is done."}
	case said.Has("do:pause"):
		return model.Reply{Deltas: []string{"Reading the diff", " took a while."}, Pause: s.resume}
	case said.Has("do:flood"):
		return model.Reply{Deltas: slices.Repeat([]string{strings.Repeat("word ", 240) + "\n"}, floodDeltas)}
	case said.Has("do:tool"):
		return model.Reply{Text: "Running the tests.", Shell: "seq 5"}
	case said.Has("do:guarded"):
		return model.Reply{Guarded: "touch approved"}
	case said.Has("do:endpoint"):
		return model.Reply{Shell: "supercode agent endpoint reviewer; supercode attach reviewer"}
	case said.Has("do:escape"):
		return model.Reply{Text: "before\x1b[2J\x1b]0;title\x07after"}
	case said.Has("do:question"):
		return model.Reply{Calls: []model.Call{{Name: "AskUserQuestion", Input: `{"questions":[{"question":"Which colour?","header":"Colour",
			"options":[{"label":"Red","description":"warm"},{"label":"Blue","description":"cold"}],"multiSelect":false}]}`}}}
	case said.Has("do:fail"):
		return model.Reply{Status: http.StatusBadRequest, Text: "scripted refusal"}
	}
	return model.Reply{Text: "Looks good to me."}
}

// client gives a client that detaches when the test ends.
func (s *stage) client(t *testing.T, id string, permissions ...protocol.Permission) *remote.Client {
	c := must.Get(remote.NewClient(s.receipt.BaseURL, s.receipt.Token, id, permissions...))(t)
	t.Cleanup(func() {
		_, _ = remote.Call(context.Background(), c, protocol.Detach, protocol.None{}) // its token may have died
		c.Close()
	})
	return c
}

func call[Params, Result any](t *testing.T, c *remote.Client, method protocol.Method[Params, Result], params Params) Result {
	t.Helper()
	return must.Get(remote.Call(world.Context(t), c, method, params))(t)
}

func refused[Params, Result any](t *testing.T, want protocol.ErrorName, c *remote.Client, method protocol.Method[Params, Result], params Params) protocol.Error {
	t.Helper()
	_, err := remote.Call(world.Context(t), c, method, params)
	if remote.NameOf(err) != want {
		t.Fatalf("%s gave %s (%v), want %s", method, remote.NameOf(err), err, want)
	}
	refusal, _ := errors.AsType[*protocol.Error](err)
	return *refusal
}

func say(text string) protocol.Prompt { return protocol.Prompt{Prompt: text} }

// watcher reads a stream, and fails the test on a gap or a repeat.
type watcher struct {
	*remote.Stream
	last uint64
}

func watch(t *testing.T, c *remote.Client, after *uint64) *watcher {
	t.Helper()
	w := &watcher{Stream: must.Get(c.Events(world.Context(t), after))(t)}
	if after != nil {
		w.last = *after
	}
	t.Cleanup(w.Close)
	return w
}

// until gives the events up to the first of that kind.
func (w *watcher) until(t *testing.T, kind protocol.Kind) (events []protocol.Event) {
	t.Helper()
	for {
		event, err := w.Next()
		if err != nil {
			t.Fatalf("waiting for %s after %.500s: %v", kind, kinds(events), err)
		}
		if w.last != 0 && event.Sequence != w.last+1 || event.Payload.Type != event.Kind {
			t.Fatalf("after %d came %+v", w.last, event)
		}
		if w.last, events = event.Sequence, append(events, event); event.Kind == kind {
			return events
		}
	}
}

func (w *watcher) next(t *testing.T, kind protocol.Kind) protocol.Payload {
	t.Helper()
	events := w.until(t, kind)
	return events[len(events)-1].Payload
}

// kinds lists the protocol's own kinds among events, without repeats.
func kinds(events []protocol.Event) string {
	var names []string
	for _, event := range events {
		if event.Kind != protocol.TurnOpening && event.Kind != protocol.RequestClosed {
			names = append(names, string(event.Kind))
		}
	}
	return strings.Join(slices.Compact(names), " ")
}

// raw makes a request by hand, as a client that shares no code with the server would.
func (s *stage) raw(t *testing.T, path, body string, headers ...string) *http.Response {
	t.Helper()
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request := must.Get(http.NewRequestWithContext(world.Context(t), method, s.receipt.BaseURL+path, strings.NewReader(body)))(t)
	request.Header.Set("Authorization", "Bearer "+s.receipt.Token)
	request.Header.Set("x-supercode-client-id", "raw")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	must.Pass(t, err)
	t.Cleanup(func() { response.Body.Close() })
	return response
}

// answers fails the test unless a raw request gets that status, and a JSON body with all of those parts.
func (s *stage) answers(t *testing.T, path, body string, headers []string, status int, parts ...string) {
	t.Helper()
	response := s.raw(t, path, body, headers...)
	defer response.Body.Close()
	text := must.Get(io.ReadAll(response.Body))(t)
	for _, part := range parts {
		if response.StatusCode != status || !json.Valid(text) || !strings.Contains(string(text), part) {
			t.Errorf("%s %.80s gave %d %.600s, want %d with %s", path, body, response.StatusCode, text, status, part)
		}
	}
}

func rpc(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":"x","method":%q,"params":%s}`, method, params)
}
