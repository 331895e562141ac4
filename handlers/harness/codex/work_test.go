package codex

import (
	"fmt"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/filewatch"
	"supercode/handlers/harness"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// awaitStored waits for a line that no notification goes with.
func (l *lab) awaitStored(t *testing.T, kind bus.OutputKind) {
	t.Helper()
	path := l.Conn.Session().Transcript
	must.Have(0, filewatch.Until(world.Context(t), path, func() (bool, error) { return last(historyFrom(path, l.offset), kind).Kind == kind, nil }))
}

func TestACommandThatGoesOnIsWork(t *testing.T) {
	inBothModes(t, func(t *testing.T, l *lab) {
		gate := hosted.NewGate(t, l.world)
		l.play(nil, fixed(l.own("exec_command", `{"cmd":%q,"yield_time_ms":250}`, gate.Command)))
		l.Turn(t, "start it")
		gate.Reached(t)
		gate.Release(t)
		id := l.Await(t, harness.WorkEnded).Work.ID
		l.play(nil, fixed(l.own("write_stdin", `{"session_id":%s,"chars":""}`, id)))
		l.Turn(t, "collect it")
		for _, events := range l.wantStory(t, "began input heard call result work heard ended done began input heard call result read heard ended") {
			began, ended := last(events, harness.WorkBegan).Work, last(events, harness.WorkEnded).Work
			if *began != (bus.Work{ID: id, Kind: bus.CommandWork}) || ended.ID != id {
				t.Errorf("the work %s began as %+v and ended as %+v", id, began, ended)
			}
		}
	})
}

func TestAScriptThatGoesOnIsWork(t *testing.T) {
	l := newLab(t, "-m", model.CodeMode).start(t)
	gate := hosted.NewGate(t, l.world)
	script := fmt.Sprintf("// @exec: {\"yield_time_ms\": 1500}\ntext(await tools.exec_command({cmd: %q, yield_time_ms: 30000}))", gate.Command)
	l.play(nil, fixed(model.Reply{Calls: []model.Call{model.Script(script)}}))
	l.Turn(t, "start it")
	gate.Reached(t)
	gate.Release(t)
	id := l.Await(t, harness.WorkEnded).Work.ID
	l.play(nil, fixed(calls("", "wait", `{"cell_id":%q}`, strings.TrimPrefix(id, "script-"))))
	l.Turn(t, "collect it")
	l.wantStory(t, "began input heard call result work heard ended done began input heard call result read heard ended")
}

// subagentTool calls a tool of the set that the session's model has.
func (l *lab) subagentTool(name, format string, args ...any) model.Part {
	if l.inCodeMode() {
		return fixed(calls("collaboration", name, format, args...))
	}
	return fixed(calls("multi_agent_v1", name, format, args...))
}

func (l *lab) spawn() model.Part {
	if l.inCodeMode() {
		return l.subagentTool("spawn_agent", `{"message":"look","task_name":"%s"}`, model.Token())
	}
	return l.subagentTool("spawn_agent", `{"message":"look"}`)
}

// delegate runs a turn that starts a subagent and ends, and gives the work's id.
func (l *lab) delegate(t *testing.T, subagent model.Part) string {
	t.Helper()
	l.forget()
	l.play(subagent, l.spawn())
	l.Turn(t, "delegate")
	var id string
	for _, events := range l.wantStory(t, "began input heard call work result heard ended") {
		work := last(events, harness.WorkBegan).Work
		if id = work.ID; work.Kind != bus.SubagentWork {
			t.Errorf("the work is %+v", work)
		}
	}
	l.forget()
	return id
}

func TestASubagentIsWorkUntilTheModelHasItsNotice(t *testing.T) {
	inBothModes(t, func(t *testing.T, l *lab) {
		hold := make(chan struct{})
		id := l.delegate(t, fixed(model.Reply{Text: "the-finding", Hold: hold, Usage: model.Usage{Input: 1000, Output: 100}}))
		close(hold)
		l.Await(t, harness.WorkEnded)
		l.awaitStored(t, harness.WorkEnded)
		l.play(nil, fixed(model.Reply{Shell: "true"}))
		turn := l.Turn(t, "go on")
		// The second set of tools keeps a notice out of a turn's first request.
		for _, events := range l.wantStory(t, "done began input (read heard call result|heard call result read) heard ended") {
			if read := last(events, harness.WorkEnded).Work; read.ID != id || !l.lastRequest().Has("the-finding") {
				t.Errorf("the end of %s is %+v", id, read)
			}
		}
		if turn.Tokens != (bus.Tokens{Input: 1020, Output: 110}) {
			t.Errorf("the turn counts %+v, with its subagent's", turn.Tokens)
		}
	})
}

func TestASubagentThatEndsDuringATurnIsAnInputOfIt(t *testing.T) {
	inBothModes(t, func(t *testing.T, l *lab) {
		hold, gate := make(chan struct{}), hosted.NewGate(t, l.world)
		subagent := fixed(model.Reply{Text: "the-finding", Hold: hold})
		id := l.delegate(t, subagent)
		l.play(subagent, fixed(model.Reply{Shell: gate.Command}), fixed(model.Reply{Shell: "sleep 0.3"}))
		l.Begin(t, "something else")
		gate.Reached(t)
		close(hold)
		l.Await(t, harness.WorkEnded)
		gate.Release(t)
		l.End(t, bus.TurnCompleted)
		for _, events := range l.wantStory(t, "began input heard call .*done .*notice heard .*ended") {
			if notice := last(events, bus.InputTaken); notice.Work.ID != id || !strings.Contains(notice.Text, "the-finding") {
				t.Errorf("the notice of %s is %+v, for %+v", id, notice, notice.Work)
			}
		}
	})
}

func TestASubagentThatTheModelStopsIsRead(t *testing.T) {
	inBothModes(t, func(t *testing.T, l *lab) {
		id := l.delegate(t, fixed(model.Reply{Hold: t.Context().Done()}))
		stop := map[bool]string{false: "close_agent", true: "interrupt_agent"}[l.inCodeMode()]
		l.play(nil, l.subagentTool(stop, `{"target":%q}`, id), fixed(model.Reply{Shell: "true"}))
		l.Turn(t, "stop it")
		l.wantStory(t, "began input heard call (done )?read result heard call result heard ended")
	})
}

func TestASubagentThatFailsHasEnded(t *testing.T) {
	inBothModes(t, func(t *testing.T, l *lab) {
		hold := make(chan struct{})
		id := l.delegate(t, fixed(model.Reply{Status: 400, Hold: hold}))
		close(hold)
		if ended := l.Await(t, harness.WorkEnded).Work; ended.ID != id || ended.Read {
			t.Errorf("the work ended as %+v", ended)
		}
		l.play(nil, fixed(model.Reply{Shell: "sleep 0.2"}))
		l.Turn(t, "go on")
		if events := l.stored(t); last(events, harness.WorkEnded).Work == nil || !last(events, harness.WorkEnded).Work.Read {
			t.Errorf("the stored story is %q", story(events))
		}
	})
}

func TestASubagentThatIsGivenMoreToDoIsWorkAgain(t *testing.T) {
	l := newLab(t)
	l.spec.Agent.Model = model.CodeMode
	hold := make(chan struct{})
	subagent := fixed(model.Reply{Hold: hold})
	id := l.start(t).delegate(t, subagent)
	hold <- struct{}{}
	l.Await(t, harness.WorkEnded)
	l.awaitStored(t, harness.WorkEnded)
	l.play(subagent, l.subagentTool("send_message", `{"target":%q,"message":"thanks"}`, id))
	l.Turn(t, "thank it")
	l.play(subagent, l.subagentTool("followup_task", `{"target":%q,"message":"more"}`, id))
	l.Turn(t, "more")
	l.wantStory(t, "done began input heard call result read heard ended began input heard call work result heard ended")
}

func TestASubagentsRequestOutlastsItsParentsTurn(t *testing.T) {
	inBothModes(t, func(t *testing.T, l *lab) {
		hold := make(chan struct{})
		l.play(func(r model.Request) model.Reply {
			if r.Has("42nd") {
				return model.Reply{}
			}
			return model.Reply{Guarded: "echo $((6 * 7))nd"}
		}, l.spawn(), fixed(model.Reply{Hold: hold}))
		l.Begin(t, "delegate")
		request := l.Await(t, bus.RequestRaised).Request
		close(hold)
		l.End(t, bus.TurnCompleted)
		l.Answer(t, request, bus.Allow, "")
		l.Await(t, harness.WorkEnded)
		if !l.lastRequest().Has("42nd") || len(l.Of(bus.RequestClosed)) > 0 || len(l.Of(bus.ToolEnded)) != 1 {
			t.Errorf("want the command run, and only the parent's own result\n%s", l.Session)
		}
	})
}
