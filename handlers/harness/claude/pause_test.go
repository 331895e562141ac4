package claude

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestPauses(t *testing.T) {
	bothWays(t, subscribe, func(t *testing.T, s *watched) {
		s.w.Model.Script(func(model.Request) model.Reply { return model.Reply{Status: 400, Text: "unwell"} })
		s.say()
		if turn := s.await(bus.TurnEnded).End; turn.Status != bus.TurnFailed || turn.Pause != nil {
			t.Errorf("a bad request gave %+v", turn)
		}
		s.want("input")
		for _, outage := range []model.Outage{model.Overload, model.FullContext, model.UsageLimit(time.Hour), model.LostLogin} {
			s.w.Model.Refuse(outage)
			s.say()
			turn := s.await(bus.TurnEnded).End
			if p := turn.Pause; turn.Status != bus.TurnFailed || turn.Text != "" || p == nil || p.Kind != outage.Kind || !p.Until.Equal(outage.Until) ||
				p.Detail == "" || (p.Remedy == loginCommand) != (p.Kind == bus.LoggedOut) {
				t.Errorf("%s gave %+v with %+v", outage.Kind, turn, p)
			}
			if slices.ContainsFunc(s.seen, func(e harness.Event) bool { return e.Kind == bus.TextDelta }) {
				t.Errorf("the error of %s passes for the model's words", outage.Kind)
			}
			s.want("input")
			if s.terminal != nil && outage.Kind == bus.UsageLimit {
				wantSelfResume(t, s)
			}
		}
	})
}

func wantSelfResume(t *testing.T, s *watched) {
	if pause := s.await(harness.ModelPaused).Pause; !pause.SelfResumes {
		t.Errorf("read alone, the note gave %+v", pause)
	}
	var last *bus.Pause
	_, err := Harness{}.History(s.transcript, 0, func(e harness.Event) {
		if e.End != nil {
			last = e.End.Pause
		}
	})
	if err != nil || !last.SelfResumes || last.Until.IsZero() {
		t.Errorf("read with its error, the note gave %+v, %v", last, err)
	}
}

// A terminal goes on up to a minute after the reset, so this is the line that it writes then.
func TestAutomaticContinuation(t *testing.T) {
	s := watched{t: t}
	h := history{each: func(e harness.Event) { s.seen = append(s.seen, e) }}
	h.read([]byte(`{"type":"user","message":{"content":"Your claude.ai usage limit has reset."},"isMeta":true,"origin":{"kind":"auto-continuation"},"promptSource":"system"}`), 0)
	s.want("continues")
}

func TestRetryAndUnreachableModel(t *testing.T) {
	t.Parallel()
	w, spec := setup(t)
	spec.Env["CLAUDE_CODE_MAX_RETRIES"] = "1"
	s := hosted.Start(t, Harness{}, spec)
	limit := model.UsageLimit(time.Second)
	limit.Retry = true
	s.Begin(t, w.Model.CueOnce(func(model.Request) model.Reply { return model.Reply{Outage: limit} }))
	if p := s.Await(t, harness.ModelPaused).Pause; p.Kind != bus.UsageLimit || !p.SelfResumes || p.Until.Before(limit.Until) || len(s.Of(harness.ModelHeard)) > 0 {
		t.Errorf("the retry gave %+v\n%s", p, s)
	}
	s.End(t, bus.TurnCompleted)

	w.Model.Refuse(model.LostLogin)
	s.Begin(t, "with a revoked key")
	if p := s.End(t, bus.TurnFailed).Pause; p == nil || p.Remedy != "supercode agent update worker --refresh-env" {
		t.Errorf("a bad key gave %+v", p)
	}

	w.Model.Close()
	s.Begin(t, "to nobody")
	if retry, end := s.Await(t, harness.ModelPaused).Pause, s.End(t, bus.TurnFailed).Pause; retry.Kind != bus.Unreachable || end == nil || end.Kind != bus.Unreachable {
		t.Errorf("a closed port gave %+v, then %+v", retry, end)
	}
}

func TestHooks(t *testing.T) {
	hooks := func(t *testing.T, w *world.World) {
		put(t, settingsFile(w), `{"permissions": {"defaultMode": "default", "allow": ["Bash(env *)"]}, "hooks": {
			"Stop": [{"hooks": [{"type": "command", "command": "if grep -q 'message\":\"unfinished'; then echo go-on >&2; exit 2; fi"}]}],
			"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "if grep -q 'forbidden\\|<status>'; then echo house-rule >&2; exit 2; fi"}]}]}}`)
	}
	bothWays(t, hooks, func(t *testing.T, s *watched) {
		s.say(model.Reply{Text: "unfinished"})
		s.answer("ok")
		s.want("input heard continues heard")

		if s.hosted != nil {
			command := hosted.NewGate(t, s.w)
			s.say(inBackground(command))
			s.answer("ok")
			command.Release(t)
			s.await(bus.TurnEnded)
			s.want("input heard command1 heard read1")

			tool := hosted.NewGate(t, s.w)
			s.say(model.Reply{Shell: tool.Command})
			tool.Reached(t)
			guilty, innocent := s.hosted.Steer(t, "forbidden"), s.hosted.Steer(t, "innocent")
			tool.Release(t)
			for s.hosted.Fate[innocent] == "" {
				s.await(bus.TurnEnded)
			}
			if s.hosted.Fate[guilty] != harness.InputBlocked || s.hosted.Fate[innocent] != bus.InputTaken {
				t.Errorf("want one line blocked alone\n%s", s.hosted)
			}
		}
		s.give("forbidden words")
		if e := s.await(harness.InputBlocked); e.Text != "forbidden words" || !strings.HasSuffix(e.Reason, "house-rule") {
			t.Errorf("the refusal is %+v", e)
		}
	})
}

func TestToolResultIsWhatTheModelGets(t *testing.T) {
	t.Parallel()
	most := Harness{}.Info().ToolResultBytes
	self, err := os.Executable()
	must.Pass(t, err)
	for size, fits := range map[int]bool{most: true, 2 * most: false} {
		w, spec := setup(t)
		text := strings.Repeat("x", size)
		spec.MCP, spec.MCPEnv = []string{self, "serve-mcp"}, map[string]string{"ANSWER": text}
		s := hosted.Start(t, Harness{}, spec)
		s.Turn(t, w.Model.Cue(model.Reply{MCP: model.Call{Name: "list_agents"}, Shell: fmt.Sprintf("head -c %d /dev/zero | tr -c x x", size)}))
		s.Stop(t)
		results := s.Of(bus.ToolEnded)
		_, err := Harness{}.History(s.Session().Transcript, 0, func(e harness.Event) {
			if e.Kind == bus.ToolEnded {
				results = append(results, e)
			}
		})
		if err != nil || len(results) != 4 {
			t.Fatalf("%d results: %v", len(results), err)
		}
		for _, e := range results {
			if strings.Contains(e.Tool.Output, text) != fits || !latest(w).Has(e.Tool.Output) {
				t.Errorf("%d bytes from %s are reported as %d: %.200s", size, e.Tool.Name, len(e.Tool.Output), e.Tool.Output)
			}
		}
	}
}

func TestSpendingAndCompact(t *testing.T) {
	t.Parallel()
	w, spec := setup(t)
	s := hosted.Start(t, Harness{}, spec)
	w.Model.Script(func(r model.Request) model.Reply {
		reply := w.Model.Play(r)
		reply.Usage = model.Usage{Input: 1000, Cached: 200, Output: 30}
		return reply
	})
	cost := s.Turn(t, "hello").Cost
	counted := len(w.Model.Requests())
	want := func(what string, turn bus.Turn) {
		t.Helper()
		n := int64(len(w.Model.Requests()) - counted)
		counted += int(n)
		if turn.Tokens != (bus.Tokens{Input: 1200 * n, Output: 30 * n}) || cost == 0 || turn.Cost != cost*n || turn.Context.Used == 0 || turn.Context.Size < 200_000 {
			t.Errorf("%s took %d requests at %d each, and gave %+v", what, n, cost, turn)
		}
	}
	turn := s.Turn(t, w.Model.Cue(calling("Agent", `{"description":"help","prompt":"errand","subagent_type":"general-purpose","run_in_background":false}`)))
	want("a turn with a subagent", turn)
	if turn.Context.Used != 1230 || len(s.Of(harness.WorkBegan)) > 0 {
		t.Errorf("the window holds %d\n%s", turn.Context.Used, s)
	}

	s.Seen = nil
	must.Pass(t, s.Conn.(harness.Compactor).Compact(t.Context()))
	want("a compaction", s.End(t, bus.TurnCompleted))
	if len(s.Of(bus.Compacted)) != 1 || len(s.Of(bus.InputTaken))+len(s.Of(harness.ModelHeard))+len(s.Of(bus.TextDelta)) > 0 {
		t.Errorf("want a compaction and no more\n%s", s)
	}

	s.Stop(t)
	spec.Session = s.Session()
	s = hosted.Start(t, Harness{}, spec)
	want("a turn after a resume", s.Turn(t, "again"))

	w.Model.Refuse(model.FullContext)
	must.Pass(t, s.Conn.(harness.Compactor).Compact(t.Context()))
	if turn := s.End(t, bus.TurnFailed); turn.Error == "" || len(s.Of(bus.Compacted)) > 0 {
		t.Errorf("a refused compaction gave %+v", turn)
	}
}
