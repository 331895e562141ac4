// Package provider holds the daemon to the provider protocol, over HTTP and with the real harnesses.
package provider

import (
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/remote"
	"supercode/scripts/lab/world"
)

// stage is a world whose model plays the replies that were lined up for a text.
type stage struct {
	*world.World
	mu      sync.Mutex
	cues    map[string][]model.Reply
	playing []model.Reply
	summary model.Reply
}

func newStage(t *testing.T, settings string, harnesses ...string) *stage {
	s := &stage{World: world.ForTest(t, harnesses...), cues: map[string][]model.Reply{}}
	s.configure(t, settings)
	s.Model.Script(s.script)
	return s
}

func (s *stage) configure(t *testing.T, settings string) {
	t.Helper()
	must.Pass(t, s.State.Make())
	must.Pass(t, os.WriteFile(s.State.Path("config.toml"), []byte("[provider]\n"+settings), 0o600))
}

func (s *stage) script(r model.Request) (reply model.Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Side {
		return s.summary
	}
	fresh, latest := r.Fresh().Text(), -1
	for text, replies := range s.cues {
		if at := strings.LastIndex(fresh, text); at > latest {
			s.playing, latest = replies, at
		}
	}
	if len(s.playing) > 0 {
		reply, s.playing = s.playing[0], s.playing[1:]
	}
	return reply
}

func (s *stage) summarize(reply model.Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.summary = reply
}

// cue gives a text that occurs nowhere else, to which the model gives those replies, one a step.
func (s *stage) cue(replies ...model.Reply) string {
	text := "cue-" + bus.RandomHex(6)
	s.on(text, replies...)
	return text
}

func (s *stage) on(text string, replies ...model.Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cues[text] = replies
}

func (s *stage) told(t *testing.T, text string) model.Request {
	t.Helper()
	r, err := s.Model.Wait(world.Context(t), model.Told(text))
	must.Pass(t, err)
	return r
}

// runs counts the turns that text began.
func (s *stage) runs(text string) (n int) {
	for _, r := range s.Model.Requests() {
		if model.Told(text)(r) {
			n++
		}
	}
	return n
}

// app is a tenant, and its first agent.
type app struct {
	remote.Client
	agent string
}

func (s *stage) key(t *testing.T, args ...string) app {
	t.Helper()
	a := app{Client: world.MustJSON[remote.Client](t, s.World, append([]string{"provider", "key", "create"}, args...)...)}
	a.agent = a.call(t, "agent.list", remote.Params{}).Agents[0].ID
	return a
}

func (a app) call(t *testing.T, method string, params remote.Params) remote.Result {
	t.Helper()
	result, err := a.Call(world.Context(t), method, params)
	must.Pass(t, err)
	return result
}

// refused checks a refusal, and gives its message.
func (a app) refused(t *testing.T, code, method string, params remote.Params) string {
	t.Helper()
	_, err := a.Call(world.Context(t), method, params)
	if remote.Code(err) != code {
		t.Fatalf("%s %.300v gave %v, not %s", method, params, err, code)
	}
	return err.Error()
}

// say is a send whose turnId is its text.
func (a app) say(text string) remote.Params {
	return remote.Params{AgentID: a.agent, TurnID: text, Message: remote.Message{Text: text}}
}

func (a app) answer(turn, text string) remote.Params {
	return remote.Params{AgentID: a.agent, TurnID: turn, Message: remote.Message{Text: text}, Resume: true}
}

func (a app) open(t *testing.T, params remote.Params) *remote.Stream {
	t.Helper()
	stream, err := a.Send(world.Context(t), params)
	must.Pass(t, err)
	return stream
}

func (a app) turn(t *testing.T, params remote.Params, terminal string) remote.Events {
	t.Helper()
	return ends(t, a.open(t, params), terminal)
}

func (a app) history(t *testing.T) remote.Events {
	t.Helper()
	return a.call(t, "agent.history", remote.Params{AgentID: a.agent}).Events
}

func ends(t *testing.T, stream *remote.Stream, terminal string) remote.Events {
	t.Helper()
	events, err := stream.Rest()
	must.Pass(t, err)
	if last := events[len(events)-1]; last.Kind != terminal {
		t.Fatalf("the stream (%s) does not end with %s: %v %s", events.Kinds(), terminal, last.Error, last.Prompt)
	}
	return events
}

func until(t *testing.T, stream *remote.Stream, kind string) {
	t.Helper()
	if _, err := stream.Until(kind); err != nil {
		t.Fatalf("the stream (%s) has no %s: %v, %v", stream.Events.Kinds(), kind, err, stream.Events.Last("turn_failed").Error)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%.4000s", what, diff)
	}
}

func holds(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Fatalf("%s lacks %q: %.2000s", what, want, got)
	}
}
