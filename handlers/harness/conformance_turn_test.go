package harness_test

import (
	"bytes"
	"errors"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

// on makes the model give reply when it is told cue, and "ok" otherwise.
func (s *suite) on(cue string, reply model.Reply) {
	s.world.Model.Script(model.When(cue, reply))
}

// conversation gives what the model was sent in the latest step of a turn.
func (s *suite) conversation(t *testing.T) model.Items {
	t.Helper()
	requests := s.world.Model.Requests()
	for i := len(requests) - 1; i >= 0; i-- {
		if !requests[i].Side {
			return requests[i].Items
		}
	}
	t.Fatal("the model was never called")
	return nil
}

// wantOnce checks that an input was reported taken, and that the model has it once.
func (s *suite) wantOnce(t *testing.T, id, text string) {
	t.Helper()
	if n := s.conversation(t).Count(text); n != 1 || s.Fate[id] != bus.InputTaken {
		t.Errorf("the model has %q %d times, and its fate is %q\n%s", text, n, s.Fate[id], s.Session)
	}
	s.taken = append(s.taken, text)
}

func (s *suite) steerOnlyWhenIdle(t *testing.T) {
	_, err := s.Submit(world.Context(t), harness.Input{ID: "queued", Text: "cue-queued", SteerOnly: true})
	if !errors.Is(err, harness.ErrIdle) {
		t.Errorf("got %v, want ErrIdle", err)
	}
	s.dropped = append(s.dropped, "cue-queued")
}

func (s *suite) stream(t *testing.T) {
	pause := make(chan struct{})
	s.on("cue-stream", model.Reply{
		Thinking: "let me see", Deltas: []string{"héllo, ", "wörld"}, Pause: pause, Usage: model.Usage{Input: 100, Cached: 20, Output: 7},
	})
	id := s.Begin(t, "cue-stream")
	s.Await(t, bus.TextDelta) // while the model is still speaking
	close(pause)
	turn := s.End(t, bus.TurnCompleted)

	s.wantOnce(t, id, "cue-stream")
	if text := s.Text(bus.TextDelta); text != "héllo, wörld" || turn.Text != text {
		t.Errorf("streamed %q and ended with %q", text, turn.Text)
	}
	if thought := s.Text(bus.ThinkingDelta); s.thinks && thought != "let me see" {
		t.Errorf("thought %q", thought)
	}
	if s.countsUsage && turn.Tokens != (bus.Tokens{Input: 120, Output: 7}) {
		t.Errorf("counted %+v", turn.Tokens)
	}
}

func (s *suite) tool(t *testing.T) {
	s.on("cue-tool", model.Reply{Text: "looking", Shell: "echo $((6 * 7))nd"})
	turn := s.Turn(t, "cue-tool")
	started, ended := s.Of(bus.ToolStarted), s.Of(bus.ToolEnded)
	if len(started) != 1 || len(ended) != 1 {
		t.Fatalf("want one tool call\n%s", s.Session)
	}
	if call, result := started[0].Tool, ended[0].Tool; call.ID != result.ID || call.Name == "" || result.Failed || !strings.Contains(result.Output, "42nd") {
		t.Errorf("the call %+v gave %+v", call, result)
	}
	if turn.Text != "ok" {
		t.Errorf("the turn's text is %q, not its last", turn.Text)
	}
	if s.countsUsage && turn.Tokens != (bus.Tokens{Input: 20, Output: 10}) {
		t.Errorf("counted %+v for this turn's two steps", turn.Tokens)
	}
}

func (s *suite) literal(t *testing.T) {
	if err := os.WriteFile(filepath.Join(s.world.Workspace, "notes.txt"), []byte("private-notes"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"/clear", "@notes.txt is a name", "!echo `id` $(id) \"<a>\" \\n\t\u2028 日本"} {
		s.Turn(t, text)
		if fresh := s.conversation(t).Fresh(); !fresh.Has(text) {
			t.Errorf("for %q the model got %q", text, fresh.Text())
		}
	}
	if got := s.conversation(t); got.Has("private-notes") || !got.Has("cue-stream") {
		t.Errorf("a file was attached or the conversation cleared:\n%s", got.Text())
	}
}

func (s *suite) image(t *testing.T) {
	var picture bytes.Buffer
	path := filepath.Join(s.world.Dir, "picture")
	if err := errors.Join(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 16, 16))), os.WriteFile(path, picture.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	id := s.Give(t, harness.Input{Text: "cue-image", Images: []bus.Image{{MediaType: "image/png", Path: path}}}, bus.Started)
	s.End(t, bus.TurnCompleted)
	s.wantOnce(t, id, "cue-image")
	if n := s.conversation(t).Fresh().Images(); n != 1 {
		t.Errorf("the model got %d images", n)
	}
}

func (s *suite) steerDuringTool(t *testing.T) {
	gate := hosted.NewGate(t, s.world)
	s.world.Model.Script(func(r model.Request) model.Reply {
		switch {
		case r.Side, r.Has("steer-in-tool"):
			return model.Reply{}
		case r.AfterTool(): // the steer is still on its way to the harness
			return model.Reply{Shell: "true"}
		}
		return model.Reply{Shell: gate.Command}
	})
	s.Begin(t, "cue-work")
	s.Await(t, bus.ToolStarted)
	gate.Reached(t)
	id := s.Give(t, harness.Input{Text: "steer-in-tool", SteerOnly: true}, bus.Steered)
	gate.Release(t)
	s.End(t, bus.TurnCompleted)

	s.wantOnce(t, id, "steer-in-tool")
	if !s.conversation(t).Of(model.Result).Has("released") {
		t.Error("the steer discarded the tool's result")
	}
}

// steerDuringText allows the steers to get a turn of their own.
func (s *suite) steerDuringText(t *testing.T) {
	pause := make(chan struct{})
	s.on("cue-speak", model.Reply{Deltas: []string{"first half, ", "second half"}, Pause: pause})
	s.Begin(t, "cue-speak")
	s.Await(t, bus.TextDelta)
	first, second := s.Steer(t, "steer-one"), s.Steer(t, "steer-two")
	close(pause)
	for s.End(t, bus.TurnCompleted); s.Fate[second] == ""; {
		s.End(t, bus.TurnCompleted)
	}

	s.wantOnce(t, first, "steer-one")
	s.wantOnce(t, second, "steer-two")
	got := s.conversation(t).Text()
	if strings.Index(got, "steer-one") > strings.Index(got, "steer-two") {
		t.Error("the steers changed places")
	}
	if whole := "first half, second half"; !strings.Contains(got, whole) || !strings.HasPrefix(s.Text(bus.TextDelta), whole) {
		t.Errorf("the steer cut the text short\n%s", s.Session)
	}
}

func (s *suite) interrupt(t *testing.T) {
	gate := hosted.NewGate(t, s.world)
	s.on("cue-long", model.Reply{Shell: gate.Command})
	s.Begin(t, "cue-long")
	s.Await(t, bus.ToolStarted)
	gate.Reached(t)
	var steer string
	if s.can.Steer {
		steer = s.Steer(t, "steer-dropped")
	}
	if err := s.Interrupt(world.Context(t)); err != nil {
		t.Fatal(err)
	}
	s.End(t, bus.TurnInterrupted)
	gate.Gone(t)
	if s.can.Steer && s.Fate[steer] != harness.InputDropped {
		t.Errorf("the pending steer's fate is %q", s.Fate[steer])
	}

	id := s.Begin(t, "cue-after-interrupt")
	s.End(t, bus.TurnCompleted)
	s.wantOnce(t, id, "cue-after-interrupt")
	s.dropped = append(s.dropped, "steer-dropped")
	if s.conversation(t).Has("steer-dropped") {
		t.Error("an input that was reported dropped reached the model")
	}
}

// ask starts a turn that needs approval to make a file, and gives the request and a test of the file.
func (s *suite) ask(t *testing.T, file string) (request *harness.Request, made func() bool) {
	t.Helper()
	made = func() bool {
		_, err := os.Stat(filepath.Join(s.world.Workspace, file))
		return err == nil
	}
	s.on("cue-"+file, model.Reply{Guarded: "touch " + file})
	s.Begin(t, "cue-"+file)
	request = s.Await(t, bus.RequestRaised).Request
	if request.Kind != bus.Permission || !strings.Contains(request.Summary, "touch "+file) || len(request.Detail) == 0 || made() {
		t.Errorf("the request is a %s for %q, and the command has run: %t", request.Kind, request.Summary, made())
	}
	return request, made
}

func (s *suite) allow(t *testing.T) {
	request, made := s.ask(t, "allowed")
	if s.Respond(world.Context(t), "no-such-request", bus.Allow, "") == nil {
		t.Error("an unknown request was answered")
	}
	s.Answer(t, request, bus.Allow, "")
	s.End(t, bus.TurnCompleted)
	if !made() {
		t.Error("the allowed command did not run")
	}
}

func (s *suite) deny(t *testing.T) {
	request, made := s.ask(t, "denied")
	s.Answer(t, request, bus.Deny, "not-on-fridays")
	// A harness whose denials carry no text gets the reason in a turn of its own.
	for s.Await(t, bus.TurnEnded); !s.conversation(t).Has("not-on-fridays"); {
		s.Await(t, bus.TurnEnded)
	}
	if made() {
		t.Error("the denied command ran")
	}
}

func (s *suite) interruptRequest(t *testing.T) {
	request, made := s.ask(t, "withdrawn")
	if err := s.Interrupt(world.Context(t)); err != nil {
		t.Fatal(err)
	}
	s.End(t, bus.TurnInterrupted)
	s.Turn(t, "cue-after-request")
	if closed := s.Of(bus.RequestClosed); len(closed) != 1 || closed[0].Request.ID != request.ID || made() {
		t.Errorf("want the request closed and its command not run\n%s", s.Session)
	}
}

func (s *suite) failure(t *testing.T) {
	s.on("cue-fail", model.Reply{Status: 400, Text: "the-model-is-unwell"})
	s.Begin(t, "cue-fail")
	if turn := s.End(t, bus.TurnFailed); !strings.Contains(turn.Error, "the-model-is-unwell") || s.Text(bus.TextDelta) != "" {
		t.Errorf("want the API's error, and no text\n%s", s.Session)
	}
	s.world.Model.Script(nil)
	s.Turn(t, "cue-after-failure")
}
