// Package changing proves, from the scripted model's record, what an agent keeps when it is updated, compacted, handed over or adopted.
package changing

import (
	"os"
	"sync/atomic"
	"testing"
	"time"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

const agent = "worker"

// apis tells the harnesses apart in the model's record.
var apis = map[string]model.API{"claude-code": model.Messages, "codex": model.Responses, "pi": model.Chat}

type stage struct{ *world.World }

func newStage(t *testing.T, harnesses ...string) stage {
	t.Parallel()
	return stage{world.ForTest(t, harnesses...)}
}

// tell has the agent take a new token in a turn of its own, and gives the request that brought it.
func (s stage) tell(t *testing.T, replies ...model.Reply) (string, model.Request) {
	t.Helper()
	token := s.Model.Cue(replies...)
	s.Must(t, "message", "ask", agent, token)
	s.Rests(t, agent)
	return token, s.Told(t, token)
}

func (s stage) show(t *testing.T) bus.AgentReport {
	t.Helper()
	return world.MustJSON[bus.AgentReport](t, s.World, "agent", "show", agent)
}

// refuses runs supercode, which must fail with those words.
func (s stage) refuses(t *testing.T, words string, args ...string) {
	t.Helper()
	result := s.Run(args...)
	if result.Code == 0 {
		t.Fatalf("it was not refused: %s", result)
	}
	must.Contain(t, "the refusal", result.Stderr, words)
}

// configureCodex adds a setting to the top of Codex's config.toml.
func (s stage) configureCodex(t *testing.T, setting string) {
	path := s.Home + "/.codex/config.toml"
	must.Pass(t, os.WriteFile(path, append([]byte(setting+"\n"), must.Get(os.ReadFile(path))(t)...), 0o600))
}

// limitAfter scripts a model that does those steps on one harness and then meets a limit there. Any other says answer.
func (s stage) limitAfter(harness, answer string, steps ...model.Reply) {
	var step atomic.Int32
	s.Model.Script(func(r model.Request) model.Reply {
		switch {
		case r.Side:
			return model.Reply{}
		case r.API != apis[harness]:
			return model.Reply{Text: answer}
		}
		if n := int(step.Add(1)); n <= len(steps) {
			return steps[n-1]
		}
		return model.Reply{Outage: model.UsageLimit(time.Hour)}
	})
}

// steps gives the requests of one harness's main conversation.
func (s stage) steps(harness string) (steps []model.Request) {
	for _, r := range s.Model.Requests() {
		if !r.Side && r.API == apis[harness] {
			steps = append(steps, r)
		}
	}
	return steps
}
