package codex

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// call makes a request that a terminal UI would.
func (l *lab) call(t *testing.T, method string, params map[string]string) {
	t.Helper()
	params["threadId"] = l.Conn.Session().ID
	must.Have(jsonrpc.Call[jsonrpc.Empty](world.Context(t), &l.Conn.(*conn).peer, method, params))
}

func TestATurnEndsWithItsWholeAnswerAndItsUsage(t *testing.T) {
	l := newLab(t).start(t)
	l.play(nil, fixed(model.Reply{Partial: []string{"one"}, Shell: "true"}), fixed(model.Reply{Partial: []string{"two"}, Text: "three", Usage: model.Usage{Input: 700, Output: 7}}))
	l.Turn(t, "go")
	for _, events := range l.wantStory(t, "began input heard call result heard ended") {
		end := last(events, bus.TurnEnded).End
		if end.Text != "one\n\ntwo\n\nthree" || end.Tokens != (bus.Tokens{Input: 710, Output: 12}) || end.Context.Used != 707 || end.Context.Size < 100_000 {
			t.Errorf("the turn ended as %+v", end)
		}
	}
}

func TestAnOutageIsAPauseAndNothingIsHeard(t *testing.T) {
	l := newLab(t)
	l.spec.Env["TZ"] = "Asia/Tokyo"
	l.start(t)
	for _, outage := range []model.Outage{model.UsageLimit(3 * time.Minute), model.UsageLimit(50 * time.Hour), model.Overload, model.LostLogin, {}, model.FullContext} {
		l.prompt(t, model.Reply{Outage: outage, Status: map[bool]int{true: 400}[outage.Kind == ""]})
		l.End(t, bus.TurnFailed)
		for _, events := range l.wantStory(t, "began input ended") {
			pause := last(events, bus.TurnEnded).End.Pause
			if outage.Kind == "" && pause == nil {
				continue
			}
			if pause == nil || pause.Kind != outage.Kind || pause.Detail == "" || pause.SelfResumes ||
				!pause.Until.Equal(outage.Until.Truncate(time.Minute)) || (pause.Remedy == "codex login") != (outage.Kind == bus.LoggedOut) {
				t.Errorf("%+v gave %+v", outage, pause)
			}
		}
	}
}

func TestASubscriptionsWindowGivesItsResetToTheSecond(t *testing.T) {
	end := historyOf(t,
		`{"type":"event_msg","payload":{"type":"token_count","rate_limits":{"primary":{"used_percent":100.0,"resets_at":1799157914},"secondary":{"used_percent":40.0,"resets_at":1799557914}}}}`,
		`{"timestamp":"2027-01-04T13:05:14.000Z","type":"event_msg","payload":{"type":"task_complete","error":{"message":"try again at Jan 5th, 2027 2:05 PM.","codex_error_info":"usage_limit_exceeded"}}}`,
	)[0].End
	if end.Pause.Until.Unix() != 1799157914 {
		t.Errorf("the pause is %+v", end.Pause)
	}
}

func TestARetryPausesTheTurn(t *testing.T) {
	l := newLab(t, "-c", "model_providers.mock.stream_max_retries=1").start(t)
	l.play(nil, fixed(model.Reply{Status: 500}))
	l.Turn(t, "go")
	if got := story(l.Seen); got != "began input paused heard ended" {
		t.Fatalf("the story is %q", got)
	}
	if pause := last(l.Seen, harness.ModelPaused).Pause; pause.Kind != bus.Unreachable || !pause.SelfResumes || pause.Detail == "" {
		t.Errorf("the pause is %+v", pause)
	}
}

func TestACompactionIsATurnThatTakesNoInput(t *testing.T) {
	l := newLab(t).start(t)
	l.Turn(t, "hello")
	l.forget()
	hold := make(chan struct{})
	l.play(nil, fixed(model.Reply{Hold: hold, Usage: model.Usage{Input: 300, Output: 30}}))
	must.Have(0, l.Conn.(harness.Compactor).Compact(world.Context(t)))
	l.wantBusy(t)
	close(hold)
	l.End(t, bus.TurnCompleted)
	for _, events := range l.wantStory(t, "began compacted ended") {
		if end := last(events, bus.TurnEnded).End; end.Text != "" || end.Tokens != (bus.Tokens{Input: 300, Output: 30}) {
			t.Errorf("the compaction ended as %+v", end)
		}
	}
	l.wantNeverTaken(t)
}

func TestTheUsersOwnCommandTakesNoInput(t *testing.T) {
	l := newLab(t).start(t)
	gate := hosted.NewGate(t, l.world)
	l.call(t, "thread/shellCommand", map[string]string{"command": gate.Command})
	gate.Reached(t)
	l.call(t, "thread/read", map[string]string{}) // its answer comes after the news of the command
	l.wantBusy(t)
	gate.Release(t)
	l.End(t, bus.TurnCompleted)
	l.wantStory(t, "began input ended")
	l.wantNeverTaken(t)
}

func TestAReviewTakesNoInput(t *testing.T) {
	l := newLab(t).start(t)
	l.Turn(t, "hello")
	hold := make(chan struct{})
	l.play(fixed(model.Reply{Hold: hold}))
	review := fmt.Sprintf(`{"threadId":%q,"target":{"type":"custom","instructions":"look-it-over"}}`, l.Conn.Session().ID)
	must.Have(jsonrpc.Call[jsonrpc.Empty](world.Context(t), &l.Conn.(*conn).peer, "review/start", json.RawMessage(review)))
	l.Await(t, bus.InputTaken)
	l.wantBusy(t)
	close(hold)
	l.End(t, bus.TurnCompleted)
	l.play(nil)
	l.wantNeverTaken(t)
}

func (l *lab) wantBusy(t *testing.T) {
	t.Helper()
	for _, steerOnly := range []bool{false, true} {
		if _, err := l.Submit(world.Context(t), harness.Input{ID: "early", Text: "too-early", SteerOnly: steerOnly}); !errors.Is(err, harness.ErrBusy) {
			t.Errorf("got %v, want ErrBusy", err)
		}
	}
	if rollout(l.Conn.Session().Transcript).inModelTurn() {
		t.Error("a terminal would be given mail now")
	}
}

func (l *lab) wantNeverTaken(t *testing.T) {
	t.Helper()
	l.Turn(t, "afterwards")
	if l.lastRequest().Has("too-early") {
		t.Error("the model has an input that was refused")
	}
}

func TestOnlyAGoalsPromptIsAnInputOfCodexsOwn(t *testing.T) {
	l := newLab(t).start(t)
	l.prompt(t, model.Reply{Hold: t.Context().Done()})
	l.Await(t, bus.InputTaken)
	must.Have(l.world.Model.Wait(world.Context(t), func(model.Request) bool { return true }))
	must.Have(0, l.Interrupt(world.Context(t)))
	l.End(t, bus.TurnInterrupted)
	l.play(nil, fixed(calls("goals", "update_goal", `{"status":"complete"}`)))
	l.call(t, "thread/goal/set", map[string]string{"objective": "finish"})
	l.End(t, bus.TurnCompleted)
	l.wantStory(t, "began input ended began continues heard call result heard ended")
}

// refuseByHook has two trusted hooks refuse each prompt that holds "forbidden".
func (l *lab) refuseByHook(t *testing.T) {
	home := l.world.Env[homeVariable]
	hook := `{"type":"command","command":"if grep -q forbidden; then echo by policy %d >&2; exit 2; fi"}`
	must.Have(0, os.WriteFile(home+"/hooks.json", fmt.Appendf(nil, `{"hooks":{"UserPromptSubmit":[{"hooks":[`+hook+`,`+hook+`]}]}}`, 1, 2), 0o600))
	type listed struct {
		Data []struct {
			Hooks []struct{ Key, CurrentHash string }
		}
	}
	config := l.start(t).config()
	for _, hook := range must.Have(jsonrpc.Call[listed](world.Context(t), &l.Conn.(*conn).peer, "hooks/list", jsonrpc.Empty{})).Data[0].Hooks {
		config += fmt.Sprintf("[hooks.state.%q]\ntrusted_hash = %q\n", hook.Key, hook.CurrentHash)
	}
	l.Stop(t)
	must.Have(0, os.WriteFile(home+"/config.toml", []byte(config), 0o600))
}

func TestAnInputThatAHookRefusesIsBlockedAlone(t *testing.T) {
	l := newLab(t)
	l.refuseByHook(t)
	l.start(t).Turn(t, "forbidden")
	if got := story(l.Seen); got != "began blocked ended" || !strings.Contains(last(l.Seen, harness.InputBlocked).Reason, "by policy") {
		t.Errorf("the story is %q\n%s", got, l.Session)
	}

	hold := make(chan struct{})
	l.prompt(t, model.Reply{Text: "wait", Pause: hold})
	l.Await(t, bus.TextDelta)
	before, refused, after := l.Steer(t, "fine"), l.Steer(t, "forbidden too"), l.Steer(t, "fine too")
	close(hold)
	l.End(t, bus.TurnCompleted)
	if l.Fate[before] != bus.InputTaken || l.Fate[refused] != harness.InputBlocked || l.Fate[after] != bus.InputTaken {
		t.Errorf("want only the second steer blocked\n%s", l.Session)
	}
}
