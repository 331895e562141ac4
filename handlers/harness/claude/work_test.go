package claude

import (
	"fmt"
	"os"
	"regexp"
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

// exit releases a background command, and waits until Claude Code has queued its notice.
func (s *watched) exit(gate *hosted.Gate) {
	s.t.Helper()
	transcript := s.transcript
	if s.hosted != nil {
		transcript = s.hosted.Session().Transcript
	}
	queued := func() int {
		text, _ := os.ReadFile(transcript)
		return len(queuedNotice.FindAll(text, -1))
	}
	before := queued()
	gate.Reached(s.t)
	gate.Release(s.t)
	untilFiles(s.t, func() []string { return []string{transcript} }, func() bool { return queued() > before })
}

var queuedNotice = regexp.MustCompile(`"operation":"enqueue".*<task-notification>`)

func TestBackgroundCommands(t *testing.T) {
	bothWays(t, nil, func(t *testing.T, s *watched) {
		gate := func() *hosted.Gate { return hosted.NewGate(t, s.w) }
		alone := gate()
		s.say(inBackground(alone))
		s.answer("ok")
		if s.hosted != nil && !s.hosted.Background(t.Context()) {
			t.Error("the command is not reported")
		}
		s.exit(alone)
		s.answer("ok")
		s.want("input heard command1 heard ended1 notice1 heard")
		if s.hosted != nil && s.hosted.Background(t.Context()) {
			t.Error("the command is still reported")
		}

		joining, tool := gate(), gate()
		s.say(inBackground(joining), model.Reply{Shell: tool.Command})
		tool.Reached(t)
		s.exit(joining)
		tool.Release(t)
		s.answer("ok")
		s.want("input heard command1 heard ended1 notice1 heard")

		first, second, hold := gate(), gate(), make(chan struct{})
		s.say(inBackground(first, second), model.Reply{Text: "started", Hold: hold})
		s.await(harness.WorkBegan)
		s.await(harness.WorkBegan)
		_, err := s.w.Model.Wait(world.Context(t), func(r model.Request) bool { return r.Count("Command running in background") == 4 })
		must.Pass(t, err)
		s.exit(first)
		s.exit(second)
		close(hold)
		s.answer("ok")
		s.want("input heard command1 command2 heard ended1 notice1 ended2 notice2 heard")

		s.say(inBackground(gate()))
		id := s.await(harness.WorkBegan).Work.ID
		s.answer("ok")
		s.say(calling("TaskStop", `{"task_id":"`+id+`"}`))
		s.answer("ok")
		s.want("input heard command1 heard input heard read1 heard")

		if s.hosted != nil {
			s.give("<task-notification>\n<task-id>" + id + "</task-id>\n<status>completed</status>\n</task-notification>")
			s.answer("ok")
			s.want("input heard")
		}
	})
}

func TestInterruptEndsWorkWhoseNoticeItDrops(t *testing.T) {
	t.Parallel()
	s := watchHosted(t, world.ForTest(t, Name))
	command, errand, tool := hosted.NewGate(t, s.w), hosted.NewGate(t, s.w), hosted.NewGate(t, s.w)
	s.say(delegating(s.w.Model.CueOnce(func(model.Request) model.Reply { return model.Reply{Shell: errand.Command} })))
	s.answer("ok")
	errand.Reached(t)
	s.say(inBackground(command), model.Reply{Shell: tool.Command})
	tool.Reached(t)
	s.exit(command)
	must.Pass(t, s.hosted.Interrupt(t.Context()))
	s.await(bus.TurnEnded)
	s.want("input heard subagent1 heard input heard command2 heard read1 read2")
}

func TestMonitor(t *testing.T) {
	bothWays(t, nil, func(t *testing.T, s *watched) {
		event, end := hosted.NewGate(t, s.w), hosted.NewGate(t, s.w)
		monitor := func(millis int, script string) model.Reply {
			return calling("Monitor", fmt.Sprintf(`{"description":"watch","timeout_ms":%d,"command":"%s '%s'"}`, millis, model.FreeShell, script))
		}
		s.say(monitor(600_000, event.Command+"; "+end.Command+" >/dev/null"))
		s.answer("ok")
		event.Release(t)
		s.answer("ok")
		end.Release(t)
		s.answer("ok")
		s.want("input heard command1 heard notice1 heard ended1 notice1 heard")

		s.say(monitor(1000, "sleep 600"))
		id := s.await(harness.WorkBegan).Work.ID
		if ended, notice := s.await(harness.WorkEnded).Work, s.await(bus.InputTaken).Work; *ended != (bus.Work{ID: id}) || notice == nil {
			t.Errorf("an expiry gave %s", s.story())
		}
	})
}

// The subagent leaves a command of its own running, so it reports twice.
func TestSubagent(t *testing.T) {
	bothWays(t, nil, func(t *testing.T, s *watched) {
		own, hold := hosted.NewGate(t, s.w), make(chan struct{})
		errand := s.w.Model.CueOnce(func(model.Request) model.Reply {
			reply := inBackground(own)
			reply.Hold = hold
			return reply
		})
		s.say(delegating(errand))
		id := s.await(harness.WorkBegan).Work.ID
		s.answer("ok")
		if s.terminal != nil {
			awaitState(t, s.w, bus.SessionIdle)
			tool := hosted.NewGate(t, s.w)
			s.say(model.Reply{Shell: tool.Command})
			tool.Reached(t)
			awaitState(t, s.w, bus.SessionBusy)
			tool.Release(t)
			s.answer("ok")
			awaitState(t, s.w, bus.SessionIdle)
		}
		s.seen = nil
		close(hold)
		s.answer("ok")
		own.Release(t)
		s.answer("ok")
		if slices.ContainsFunc(s.seen, func(e harness.Event) bool { return e.Tool != nil || e.Work != nil && e.Work.ID != id }) {
			t.Error("the subagent's own tools or work show")
		}
		s.want("notice1 heard ended1 notice1 heard")

		again := make(chan struct{})
		more := s.w.Model.CueOnce(func(model.Request) model.Reply { return model.Reply{Hold: again} })
		s.say(calling("SendMessage", `{"to":"`+id+`","summary":"more","message":"`+more+`"}`))
		s.answer("ok")
		close(again)
		s.answer("ok")
		s.want("input heard subagent1 heard ended1 notice1 heard")
	})
}

func awaitState(t *testing.T, w *world.World, state bus.Activity) {
	t.Helper()
	survey := Harness{}.Survey(Harness{}.Home(w.Getenv), nil)
	untilFiles(t, survey.Paths, func() bool {
		found, err := survey.Sessions(t.Context())
		return err == nil && len(found) == 1 && found[0].State == state
	})
}

func TestSubagentsRequestOutlastsTheTurn(t *testing.T) {
	t.Parallel()
	w, spec := setup(t)
	s, hold := hosted.Start(t, Harness{}, spec), make(chan struct{})
	errand := w.Model.CueOnce(func(model.Request) model.Reply { return model.Reply{Guarded: "touch made"} })
	w.Model.OnFunc("Async agent launched", func(model.Request) model.Reply { return model.Reply{Hold: hold} })
	s.Begin(t, w.Model.Cue(delegating(errand)))
	request := s.Await(t, bus.RequestRaised).Request
	close(hold)
	s.End(t, bus.TurnCompleted)
	s.Answer(t, request, bus.Allow, "")
	s.Await(t, harness.WorkEnded)
	if len(s.Of(bus.RequestClosed)) > 0 || !exists(w.Workspace+"/made") {
		t.Errorf("the command did not run\n%s", s)
	}
}

// A timer fires on the minute at the earliest, so both sessions wait for the same one.
func TestTimers(t *testing.T) {
	t.Parallel()
	sessions := []*watched{watchHosted(t, world.ForTest(t, Name)), watchTerminal(t, world.ForTest(t, Name))}
	var set time.Time
	for _, s := range sessions {
		s.say(calling("ScheduleWakeup", `{"delaySeconds":3600,"reason":"CI","prompt":"look","noop":false}`), model.Reply{Text: "set"})
		s.answer("set")
		if s.hosted != nil && !s.hosted.Background(t.Context()) {
			t.Error("the wake-up is not reported")
		}
		if timer := s.seen[slices.IndexFunc(s.seen, func(e harness.Event) bool { return e.Kind == harness.WorkBegan })].Work; timer.ID != wakeupID || timer.Kind != bus.TimerWork {
			t.Errorf("the wake-up is %+v", timer)
		}
		s.seen = nil
		s.say(calling("ScheduleWakeup", `{"stop":true}`), calling("CronCreate", `{"cron":"0 0 29 2 *","prompt":"leap"}`))
		id := s.await(harness.WorkBegan).Work.ID
		s.answer("ok")
		s.say(calling("CronDelete", `{"id":"`+id+`"}`))
		s.answer("ok")
		s.want("input heard read1 heard recurring2 heard input heard read2 heard")

		s.w.Model.On("ring", model.Reply{Text: "rung"})
		s.say(calling("CronCreate", `{"cron":"* * * * *","prompt":"ring","recurring":false}`))
		s.answer("ok")
		set = time.Now()
	}
	time.Sleep(time.Until(set.Truncate(time.Minute).Add(time.Minute))) // so that the wait for the clock uses none of the patience
	for _, s := range sessions {
		s.answer("rung")
		if got := strings.Replace(s.story(), " ended1", "", 1); got != "input heard timer1 heard notice1 heard" {
			t.Errorf("saw %s", got)
		}
	}
	if sessions[0].hosted.Background(t.Context()) {
		t.Error("a timer is still reported")
	}
}

// A wake-up takes up to two minutes to fire, so these are the lines that Claude Code writes then.
func TestWakeupFires(t *testing.T) {
	const set = `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t"}]},"tool_use_result":{"scheduledFor":1799068080000},"toolUseResult":{"scheduledFor":1799068080000}}`
	const want = "timer1 read1 timer1 ended1 notice1"
	stream, transcript := watched{t: t}, watched{t: t}

	turns := newTurns(func(e harness.Event) { stream.seen = append(stream.seen, e) })
	apply := func(line string) { turns.apply(new(harness.Parse[frame]([]byte(line)))) }
	apply(`{"type":"system","subtype":"init"}`)
	apply(set)
	apply(set)
	apply(`{"type":"result"}`)
	turns.prompted("the loop's prompt")
	apply(`{"type":"stream_event","event":{"type":"message_start"}}`)
	stream.want(want + " heard")

	h := history{calls: toolCalls{}, each: func(e harness.Event) { transcript.seen = append(transcript.seen, e) }}
	h.read([]byte(set), 0)
	h.read([]byte(set), 0)
	h.read([]byte(`{"type":"user","message":{"content":"look"},"isMeta":true,"promptSource":"system","wakeupSource":"loop_wakeup","scheduledTaskId":"5737d682"}`), 0)
	transcript.want("read1 " + want) // one line cannot tell whether there was a wake-up to replace
}
