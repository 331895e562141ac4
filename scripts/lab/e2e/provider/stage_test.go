// Package provider holds the daemon to the provider protocol, over HTTP and with the real harnesses.
package provider

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/remote"
	"supercode/scripts/lab/world"
)

// stage is a world whose model follows its cues, and gives summary to side requests.
type stage struct {
	*world.World
	summary atomic.Pointer[model.Reply]
}

func newStage(t *testing.T, settings string, harnesses ...string) *stage {
	s := &stage{World: world.ForTest(t, harnesses...)}
	s.summarize(model.Reply{})
	s.configure(t, settings)
	s.Model.Script(s.script)
	return s
}

func (s *stage) configure(t *testing.T, settings string) {
	t.Helper()
	must.Pass(t, s.Configure("[provider]\n"+settings))
}

func (s *stage) script(r model.Request) model.Reply {
	if r.Side {
		return *s.summary.Load()
	}
	return s.Model.Play(r)
}

func (s *stage) summarize(reply model.Reply) { s.summary.Store(&reply) }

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
	// A connection that was kept might lead to a daemon that has gone, and a POST is not tried again.
	a.HTTP = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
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
