package provider

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"supercode/bus"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/remote"
	"supercode/scripts/lab/world"
)

// run is one agent of one harness, which every step of the suite shares.
type run struct {
	*stage
	app
	harness string
}

func TestConformance(t *testing.T) {
	t.Parallel()
	for _, harness := range []string{"claude-code", "codex"} {
		t.Run(harness, func(t *testing.T) {
			t.Parallel()
			r := &run{stage: newStage(t, "recap = 'excerpt'\n", harness), harness: harness}
			r.Must(t, "agent", "create", "worker", "--harness", harness)
			r.app = r.key(t, "phone", "--agent", "worker")
			must.Step(t, "history is the joined stream", r.historyIsTheJoinedStream)
			must.Step(t, "a turn", r.aTurn)
			must.Step(t, "two thoughts", r.twoThoughts)
			must.Step(t, "attachments", r.attachments)
			must.Step(t, "sends take turns", r.sendsTakeTurns)
			must.Step(t, "cancel", r.cancel)
			must.Step(t, "approvals", r.approvals)
			must.Step(t, "compaction", r.compaction)
			must.Step(t, "another door", r.anotherDoor)
			must.Step(t, "failures", r.failures)
			must.Step(t, "a crash", r.aCrash)
			must.Step(t, "recaps", r.recaps)
		})
	}
}

func (r *run) historyIsTheJoinedStream(t *testing.T) {
	random := rand.New(rand.NewPCG(5, uint64(len(r.harness))))
	speech := func() (reply model.Reply) {
		pieces := []string{"plain ", "\n\ndata: {}\n\n", `"quoted\" `, "日本語", "🙂", "<b>&amp;", "\u2028x"}
		for range 1 + random.IntN(6) {
			reply.Deltas = append(reply.Deltas, pieces[random.IntN(len(pieces))])
		}
		reply.Thinking = []string{"", "Let me think."}[random.IntN(2)]
		return reply
	}
	var want remote.Events
	for range 4 {
		var replies []model.Reply
		for range random.IntN(3) {
			reply := speech()
			reply.Shell = []string{"echo out", "echo err >&2; exit 3"}[random.IntN(2)]
			replies = append(replies, reply)
		}
		text := r.Model.Cue(append(replies, speech())...)
		want = append(want, r.turn(t, r.say(text), "turn_completed").Transcript(text)...)
		same(t, "the history", r.history(t), want)
		paged, err := r.Pages(world.Context(t), r.agent, 1+random.IntN(4))
		must.Pass(t, err)
		same(t, "the pages", paged, want)
	}
}

func (r *run) aTurn(t *testing.T) {
	warm := r.peer(t).PID
	text := "/help " + r.Model.Cue(model.Reply{Thinking: "Hm.", Text: "Looking.", Shell: "sleep 0.3; echo found-it"}, model.Reply{Deltas: []string{"All ", "done."}})
	events := r.turn(t, r.say(text), "turn_completed")
	kinds := strings.ReplaceAll(events.Joined().Kinds(), "thinking_title ", "")
	same(t, "the stream", kinds, "turn_started thinking_delta text_delta tool_start tool_end text_delta done recap_start recap_end turn_completed")
	began, call, result := events[0], events.Last("tool_start"), events.Last("tool_end")
	if began.TurnID != text || began.AgentID != r.agent || began.At.Location() != time.UTC || time.Since(began.At) > time.Hour {
		t.Errorf("it began with %+v", began)
	}
	if call.ToolID == "" || call.Tool == "" || result.ToolID != call.ToolID || result.Tool != call.Tool || !*result.OK || result.Seconds <= 0 {
		t.Errorf("the tool was %+v, then %+v", call, result)
	}
	must.Contain(t, "the tool's title", call.Title, map[string]string{"claude-code": "a scripted command", "codex": "echo found-it"}[r.harness])
	same(t, "the tool's summary", result.Summary, "found-it")
	must.Contain(t, "the tool's input", string(call.Input), "echo found-it")
	must.Contain(t, "the tool's output", result.Output, "found-it")
	same(t, "done", events.Last("done").Text, "All done.")
	same(t, "the recap", r.call(t, "agent.recap", remote.Params{AgentID: r.agent}), remote.Result{AgentID: r.agent, Recap: "All done.", Text: "All done.", TurnID: text})
	if heard := r.Told(t, text).Fresh().Of(model.User); !slices.ContainsFunc(heard, func(i model.Item) bool { return strings.TrimSpace(i.Text) == text }) {
		t.Errorf("the text did not come as the user's own: %+v", heard)
	}
	same(t, "a retry", r.turn(t, r.say(text), "turn_completed"), events)
	same(t, "its runs", r.runs(text), 1)
	same(t, "the harness's pid", r.peer(t).PID, warm)
}

func (r *run) twoThoughts(t *testing.T) {
	text := r.Model.Cue(model.Reply{Thinking: "First.", Shell: "echo why; exit 3"}, model.Reply{Thinking: "Second.", Text: "It failed."})
	events := r.turn(t, r.say(text), "turn_completed")
	thoughts := map[string]string{}
	for _, e := range events {
		if e.Kind == "thinking_delta" {
			thoughts[e.Thought] += e.Text
		}
	}
	if _, unnamed := thoughts[""]; unnamed || len(thoughts) != 2 || thoughts[events.Last("thinking_delta").Thought] != "Second." {
		t.Errorf("the thoughts, by their ids, are %q", thoughts)
	}
	same(t, "the tool's summary", events.Last("tool_end").Summary, "Exit code 3")
}

func (r *run) peer(t *testing.T) bus.Peer {
	t.Helper()
	peer, err := world.Until(world.Context(t), r.World, bus.FindPeer, bus.Target{Name: "worker"}, func(p bus.Peer) bool { return p.State == bus.SessionIdle })
	must.Pass(t, err)
	return peer
}

func (r *run) attachments(t *testing.T) {
	var picture bytes.Buffer
	must.Pass(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	send := r.say(r.Model.Cue())
	send.Message.Attachments = []remote.Attachment{{MediaType: "image/png", Data: picture.Bytes()}}
	r.turn(t, send, "turn_completed")
	same(t, "the images that the model saw", r.Told(t, send.TurnID).Fresh().Images(), 1)

	send.TurnID = r.Model.Cue()
	send.Message = remote.Message{Text: send.TurnID, Attachments: append(send.Message.Attachments, remote.Attachment{MediaType: "application/pdf", Data: []byte("%PDF-1.4")})}
	events := r.turn(t, send, "turn_failed")
	same(t, "the stream", events.Kinds(), "turn_started turn_failed")
	same(t, "the code", events[1].Error.Code, "unsupported")
	must.Contain(t, "the failure", events[1].Error.Message, "not a PNG")
	left, err := os.ReadDir(r.State.Path("attachments"))
	if err != nil || len(left) > 0 || r.runs(send.TurnID) > 0 {
		t.Errorf("it ran %d times, and left %v: %v", r.runs(send.TurnID), left, err)
	}
}

func (r *run) sendsTakeTurns(t *testing.T) {
	pause := make(chan struct{})
	first, second := r.Model.Cue(model.Reply{Text: "the first", Pause: pause}), r.Model.Cue(model.Reply{Text: "the second"})
	ctx, hangUp := context.WithCancel(world.Context(t))
	defer hangUp()
	abandoned, err := r.Send(ctx, r.say(first))
	must.Pass(t, err)
	until(t, abandoned, "text_delta")
	hangUp()
	waiting, retried := r.open(t, r.say(second)), r.open(t, r.say(first))

	queued := map[string]*remote.Stream{}
	for range 31 {
		text := r.Model.Cue()
		queued[text] = r.open(t, r.say(text))
	}
	r.refused(t, "rate_limited", "agent.send", r.say("one too many"))
	for id, stream := range queued {
		r.call(t, "turn.cancel", remote.Params{TurnID: id})
		same(t, "a turn cancelled while it waits", ends(t, stream, "turn_cancelled").Kinds(), "turn_cancelled")
	}
	close(pause)
	same(t, "the first", ends(t, retried, "turn_completed").Transcript(first)[1:], remote.Events{{Kind: "text_delta", Text: "the first"}})
	same(t, "the second", ends(t, waiting, "turn_completed").Transcript(second)[1:], remote.Events{{Kind: "text_delta", Text: "the second"}})
	same(t, "the runs of the first", r.runs(first), 1)
}

func (r *run) cancel(t *testing.T) {
	early := r.Model.Cue()
	same(t, "the result", r.call(t, "turn.cancel", remote.Params{TurnID: early}), remote.Result{Cancelled: true})
	same(t, "the stream", r.turn(t, r.say(early), "turn_cancelled").Kinds(), "turn_cancelled")

	gate := hosted.NewGate(t, r.World)
	slow := r.Model.Cue(model.Reply{Shell: gate.Command})
	stream := r.open(t, r.say(slow))
	gate.Reached(t)
	r.call(t, "turn.cancel", remote.Params{TurnID: slow})
	gate.Gone(t)
	events := ends(t, stream, "turn_cancelled")
	if kinds := events.Kinds(); strings.Contains(kinds, "recap") || strings.Contains(kinds, "done") {
		t.Errorf("a cancelled turn gave %s", kinds)
	}
	if ok := events.Last("tool_end").OK; ok != nil && *ok {
		t.Error("the tool that was stopped is said to have succeeded")
	}
	same(t, "the runs of the turn that was cancelled first", r.runs(early), 0)
}

func (r *run) compaction(t *testing.T) {
	r.turn(t, r.say(r.Model.Cue(model.Reply{Usage: model.Usage{Input: 990_000, Output: 5}})), "turn_completed")
	compacted := r.turn(t, r.say(r.Model.Cue()), "turn_completed").Last("context_compact")
	same(t, "the kind", compacted.Kind, "context_compact")
	same(t, "the history's", r.history(t).Last("context_compact"), compacted)
}

func (r *run) anotherDoor(t *testing.T) {
	mail := r.Model.Cue(model.Reply{Text: "Said to the mail."})
	r.Must(t, "message", "ask", "worker", mail)
	page := r.call(t, "agent.history", remote.Params{AgentID: r.agent, Limit: 2}).Events
	must.Contain(t, "the history", page[0].Text, mail)
	same(t, "the history", page[1], remote.Event{Kind: "text_delta", Text: "Said to the mail."})
	r.peer(t)
	same(t, "the recap", r.call(t, "agent.recap", remote.Params{AgentID: r.agent}), remote.Result{AgentID: r.agent, Recap: "Said to the mail.", Text: "Said to the mail."})
}

func (r *run) failures(t *testing.T) {
	refusal := model.Reply{Status: 400, Text: "the model is out of cheese"}
	events := r.turn(t, r.say(r.Model.Cue(refusal, refusal, refusal)), "turn_failed")
	must.Contain(t, "the failure", events.Last("turn_failed").Error.Message, "out of cheese")
	same(t, "the last recap", r.call(t, "agent.recap", remote.Params{AgentID: r.agent}).Recap, "Said to the mail.")

	pid := r.peer(t).PID
	stream := r.open(t, r.say(r.Model.Cue(model.Reply{Text: "Half of it", Pause: make(chan struct{})})))
	until(t, stream, "text_delta")
	must.Pass(t, syscall.Kill(pid, syscall.SIGKILL))
	events = ends(t, stream, "turn_failed")
	same(t, "the stream", events.Joined().Kinds(), "turn_started text_delta turn_failed")
	must.Contain(t, "the failure", events.Last("turn_failed").Error.Message, "kill")
}

func (r *run) aCrash(t *testing.T) {
	earlier := r.say(r.Model.Cue())
	events := r.turn(t, earlier, "turn_completed")
	older := remote.Params{AgentID: r.agent, Limit: 3}
	older.Before = r.call(t, "agent.history", older).NextBefore
	page := r.call(t, "agent.history", older)

	hold := make(chan struct{})
	cut, queued := r.Model.Cue(model.Reply{Text: "Carried on.", Hold: hold}), r.Model.Cue(model.Reply{Text: "Its turn came."})
	until(t, r.open(t, r.say(cut)), "turn_started")
	r.Told(t, cut)
	r.open(t, r.say(queued))
	r.Model.On("cut short", model.Reply{Text: "Carried on."})
	must.Pass(t, r.KillAll())
	r.configure(t, "recap_model = 'small-model'\nrecap_timeout = '1m'\n")
	r.Must(t, "who")
	close(hold)

	same(t, "the resumed turn", r.turn(t, r.say(cut), "turn_completed").Last("done").Text, "Carried on.")
	// It runs with no client to ask for it.
	same(t, "how often the conversation has the turn that was cut short", r.Told(t, queued).Count(cut), 1)
	same(t, "the turn that waited", r.turn(t, r.say(queued), "turn_completed").Last("done").Text, "Its turn came.")
	same(t, "a retry", r.turn(t, earlier, "turn_completed"), events)
	same(t, "the runs", []int{r.runs(earlier.TurnID), r.runs(queued)}, []int{1, 1})
	same(t, "the page before the cursor", r.call(t, "agent.history", older), page)
}

func (r *run) recaps(t *testing.T) {
	session, hold := r.peer(t).SessionID, make(chan struct{})
	r.Model.Script(func(q model.Request) model.Reply {
		switch {
		case !q.Side:
			return r.Model.Play(q)
		case q.Has("Own words"):
			return model.Reply{Text: "In short.", Hold: hold}
		}
		return model.Reply{Status: 400}
	})
	defer r.Model.Script(r.script)
	long := strings.Repeat("Own words 🙂 ", 300)
	first := r.Model.Cue(model.Reply{Text: long})
	ctx, hangUp := context.WithCancel(world.Context(t))
	defer hangUp()
	stream, err := r.Send(ctx, r.say(first))
	must.Pass(t, err)
	until(t, stream, "recap_start")
	hangUp()
	call, err := r.Model.Wait(world.Context(t), func(q model.Request) bool { return q.Side && q.Has("Own words") && q.Model == "small-model" })
	must.Pass(t, err)
	if len(call.Tools) > 0 || call.Has(first) || call.Session == session {
		t.Errorf("the recap's call has the tools %v and the session %s: %s", call.Tools, call.Session, call.Text())
	}

	second := r.Model.Cue(model.Reply{Text: "Not held\nup."})
	same(t, "a recap whose call failed", r.turn(t, r.say(second), "turn_completed").Last("recap_end"), remote.Event{Kind: "recap_end", Recap: "Not held up.", Text: "Not held\nup."})
	if r.Told(t, second).Has("Sum up") {
		t.Error("the recap's call is in the agent's session")
	}
	close(hold)
	recap := r.turn(t, r.say(first), "turn_completed").Last("recap_end")
	if recap.Recap != "In short." || !strings.HasPrefix(long, strings.TrimSuffix(recap.Text, "…")) || len(recap.Text) < 1900 {
		t.Errorf("the recap is %+v", recap)
	}
	same(t, "the last recap's turn", r.call(t, "agent.recap", remote.Params{AgentID: r.agent}).TurnID, second)
}

func TestOtherHarnesses(t *testing.T) {
	t.Parallel()
	for _, harness := range []string{"pi", "opencode", "gemini"} {
		t.Run(harness, func(t *testing.T) {
			t.Parallel()
			s := newStage(t, "recap = 'excerpt'\nharness = '"+harness+"'\n", harness)
			a := s.key(t, "phone")
			text := s.Model.Cue(model.Reply{Shell: "echo found-it"}, model.Reply{Text: "Hello there."})
			events := a.turn(t, a.say(text), "turn_completed")
			same(t, "the stream", events.Joined().Kinds(), "turn_started tool_start tool_end text_delta done recap_start recap_end turn_completed")
			same(t, "done", events.Last("done").Text, "Hello there.")
			same(t, "the tool that ended", events.Last("tool_end").Tool, events.Last("tool_start").Tool)
			same(t, "the history", a.history(t), events.Transcript(text))

			r := &run{stage: s, app: a, harness: harness}
			r.attachments(t)
			if harness != "pi" {
				r.approveAndDeny(t)
			}
			refusal := model.Reply{Status: 400, Text: "the model is out of cheese"}
			must.Contain(t, "the failure", r.turn(t, r.say(r.Model.Cue(refusal, refusal, refusal)), "turn_failed").Last("turn_failed").Error.Message, "out of cheese")
			r.cancel(t)
		})
	}
}
