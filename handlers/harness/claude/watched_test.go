package claude

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"supercode/bus"
	"supercode/bus/sys/filewatch"
	"supercode/handlers/harness"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

// watched is a session whose events a test reads: a hosted one, or a terminal through its transcript.
type watched struct {
	t        *testing.T
	w        *world.World
	hosted   *hosted.Session
	terminal *terminal.Terminal
	seen     []harness.Event

	// History is given a copy of the transcript that grows by one line at a time, so no line can lean on another.
	transcript, replica string
	offset              int64
	pending             []harness.Event
}

// bothWays runs a test on a hosted session and on a terminal. prepare, if given, comes before the start.
func bothWays(t *testing.T, prepare func(*testing.T, *world.World), test func(*testing.T, *watched)) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T, *world.World) *watched{"hosted": watchHosted, "terminal": watchTerminal} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world.ForTest(t, Name)
			if prepare != nil {
				prepare(t, w)
			}
			test(t, start(t, w))
		})
	}
}

func watchHosted(t *testing.T, w *world.World) *watched {
	return &watched{t: t, w: w, hosted: hosted.Start(t, Harness{}, hosted.Spec(t, w))}
}

func watchTerminal(t *testing.T, w *world.World) *watched {
	id := uuid.NewString()
	s := &watched{t: t, w: w, replica: w.Dir + "/replica"}
	s.transcript, _ = Transcript(Harness{}.Home(w.Getenv), w.Workspace, id)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("saw", s.story())
		}
	})
	s.terminal = terminal.ClaudeForTest(t, w, terminal.Options{}, "--session-id", id)
	return s
}

// say gives the session a prompt, to which the model answers with those replies.
func (s *watched) say(replies ...model.Reply) {
	s.t.Helper()
	s.give(s.w.Model.Cue(replies...))
}

func (s *watched) give(text string) {
	s.t.Helper()
	if s.hosted != nil {
		s.hosted.Begin(s.t, text)
	} else {
		s.terminal.MustSubmit(s.t, text)
	}
}

func (s *watched) next() harness.Event {
	s.t.Helper()
	if s.hosted != nil {
		return s.hosted.Next(s.t)
	}
	if len(s.pending) == 0 {
		untilFiles(s.t, func() []string { return []string{s.transcript} }, s.readOn)
	}
	event := s.pending[0]
	s.pending = s.pending[1:]
	return event
}

// readOn reads the transcript's new lines, and reports whether they gave any event.
func (s *watched) readOn() bool {
	text, _ := os.ReadFile(s.transcript)
	for line := range bytes.Lines(text[s.offset:]) {
		must.Pass(s.t, os.WriteFile(s.replica, text[:s.offset+int64(len(line))], 0o600))
		var err error
		s.offset, err = Harness{}.History(s.replica, s.offset, func(event harness.Event) { s.pending = append(s.pending, event) })
		must.Pass(s.t, err)
	}
	return len(s.pending) > 0
}

// await reads up to the next event of a kind.
func (s *watched) await(kind bus.OutputKind) harness.Event {
	s.t.Helper()
	for {
		event := s.next()
		s.seen = append(s.seen, event)
		if event.Kind == kind {
			return event
		}
	}
}

// answer reads to the end of the next turn in which the model said text.
func (s *watched) answer(text string) {
	s.t.Helper()
	for said := ""; said != text; {
		said = s.await(bus.TurnEnded).End.Text
	}
}

// story tells what was seen of inputs, work and the model's hearing. Work is numbered as it first appears.
func (s *watched) story() string {
	var ids, words []string
	number := func(work *bus.Work) int {
		if !slices.Contains(ids, work.ID) {
			ids = append(ids, work.ID)
		}
		return slices.Index(ids, work.ID) + 1
	}
	for _, e := range s.seen {
		switch {
		case e.Kind == harness.ModelHeard:
			words = append(words, "heard")
		case e.Kind == harness.WorkBegan:
			words = append(words, fmt.Sprint(e.Work.Kind, number(e.Work)))
		case e.Kind == harness.WorkEnded && e.Work.Read:
			words = append(words, fmt.Sprint("read", number(e.Work)))
		case e.Kind == harness.WorkEnded:
			words = append(words, fmt.Sprint("ended", number(e.Work)))
		case e.Kind != bus.InputTaken:
		case e.Work != nil:
			words = append(words, fmt.Sprint("notice", number(e.Work)))
		case e.Continues:
			words = append(words, "continues")
		default:
			words = append(words, "input")
		}
	}
	return strings.Join(slices.Compact(words), " ")
}

// want checks the story, and begins a new one.
func (s *watched) want(story string) {
	s.t.Helper()
	if got := s.story(); got != story {
		s.t.Errorf("saw  %s\nwant %s", got, story)
	}
	s.seen = nil
}

// untilFiles waits for something that only a change to one of those paths can make true.
func untilFiles(t *testing.T, paths func() []string, done func() bool) {
	t.Helper()
	var files filewatch.Watcher
	defer files.Close()
	changed, ctx := make(chan struct{}, 1), world.Context(t)
	for must.Pass(t, files.Watch(changed, paths()...)); !done(); must.Pass(t, files.Watch(changed, paths()...)) {
		select {
		case <-changed:
		case <-ctx.Done():
			t.Fatal("the files never showed it")
		}
	}
}

// subscribe logs the world in with a made-up subscription. What would go to its vendor goes to the scripted model, which refuses it.
func subscribe(t *testing.T, w *world.World) {
	delete(w.Env, keyVariable)
	w.Env["HTTPS_PROXY"] = w.Model.URL
	put(t, w.Env["CLAUDE_CONFIG_DIR"]+"/.credentials.json", `{"claudeAiOauth": {"accessToken": "made-up", "refreshToken": "made-up",
		"expiresAt": 4102444800000, "scopes": ["user:inference", "user:profile"], "subscriptionType": "max"}}`)
}

func calling(tool, input string) model.Reply {
	return model.Reply{Calls: []model.Call{{Name: tool, Input: input}}}
}

func inBackground(gates ...*hosted.Gate) (reply model.Reply) {
	for _, gate := range gates {
		reply.Calls = append(reply.Calls, model.Call{Name: "Bash", Input: `{"run_in_background":true,"command":"` + model.FreeShell + ` '` + gate.Command + `'"}`})
	}
	return reply
}

func delegating(prompt string) model.Reply {
	return calling("Agent", `{"description":"help","prompt":"`+prompt+`","subagent_type":"general-purpose"}`)
}
