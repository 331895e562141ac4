package codex

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
)

// story gives a word for each event from which delivery is decided.
func story(events []harness.Event) string {
	words := map[bus.OutputKind]string{
		bus.TurnBegan: "began", bus.InputTaken: "input", harness.ModelHeard: "heard", bus.ToolStarted: "call", bus.ToolEnded: "result",
		harness.WorkBegan: "work", harness.WorkEnded: "done", harness.InputBlocked: "blocked", harness.InputDropped: "dropped",
		harness.ModelPaused: "paused", bus.Compacted: "compacted", bus.TurnEnded: "ended",
	}
	var told []string
	for _, event := range events {
		word := words[event.Kind]
		switch {
		case event.Kind == bus.InputTaken && event.Work != nil:
			word = "notice"
		case event.Continues:
			word = "continues"
		case event.Kind == harness.WorkEnded && event.Work.Read:
			word = "read"
		case word == "heard" && len(told) > 0 && slices.Contains([]string{"heard", "call"}, told[len(told)-1]):
			continue // of the same step
		}
		if word != "" {
			told = append(told, word)
		}
	}
	return strings.Join(told, " ")
}

// forget begins a new story.
func (l *lab) forget() {
	l.Seen, l.offset = nil, harness.TranscriptEnd(l.Conn.Session().Transcript)
}

// stored gives the story's events as a terminal's reader gets them, which must not depend on the line at which it starts.
func (l *lab) stored(t *testing.T) []harness.Event {
	t.Helper()
	path := l.Conn.Session().Transcript
	text := must.Have(os.ReadFile(path))
	events, offset := historyFrom(path, l.offset), l.offset
	for line := range bytes.Lines(text[l.offset:]) {
		offset += int64(len(line))
		want := slices.DeleteFunc(slices.Clone(events), func(e harness.Event) bool { return e.Cursor <= offset })
		if got := historyFrom(path, offset); len(want) > 0 && (len(got) < len(want) || !reflect.DeepEqual(got[:len(want)], want)) {
			t.Fatalf("from %d on the story is %q, want %q", offset, story(got), story(want))
		}
	}
	return events
}

// wantStory checks what the hosted session and its rollout have told against a regular expression, and gives the events of both.
func (l *lab) wantStory(t *testing.T, want string) [][]harness.Event {
	t.Helper()
	both := [][]harness.Event{l.Seen, l.stored(t)}
	for i, events := range both {
		if got := story(events); !regexp.MustCompile("^(" + want + ")$").MatchString(got) {
			t.Fatalf("the %s story is\n%s, want\n%s\n%s", []string{"hosted", "stored"}[i], got, want, l.Session)
		}
	}
	return both
}

func last(events []harness.Event, kind bus.OutputKind) (found harness.Event) {
	for _, event := range events {
		if event.Kind == kind {
			found = event
		}
	}
	return found
}

// play scripts the steps of the session's own thread, which then says "ok". Its subagents play subagent.
func (l *lab) play(subagent model.Part, steps ...model.Part) {
	var mu sync.Mutex
	own := l.Conn.Session().ID
	l.world.Model.Script(func(r model.Request) model.Reply {
		if r.Session != own {
			return subagent(r)
		}
		mu.Lock()
		step := fixed(model.Reply{})
		if len(steps) > 0 {
			step, steps = steps[0], steps[1:]
		}
		mu.Unlock()
		return step(r)
	})
}

func fixed(reply model.Reply) model.Part { return func(model.Request) model.Reply { return reply } }

func calls(namespace, name, format string, args ...any) model.Reply {
	return model.Reply{Calls: []model.Call{{Namespace: namespace, Name: name, Input: fmt.Sprintf(format, args...)}}}
}

// inBothModes runs a test with a model that calls its tools itself, and with one that calls them from scripts.
func inBothModes(t *testing.T, test func(t *testing.T, l *lab)) {
	for _, name := range []string{"mock-model", model.CodeMode} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.spec.Agent.Model, l.spec.MCP = name, []string{must.Have(os.Executable()), "mcp"}
			test(t, l.start(t))
		})
	}
}

func (l *lab) inCodeMode() bool { return l.spec.Agent.Model == model.CodeMode }

// own calls one of Codex's own tools in the way of the session's model.
func (l *lab) own(name, format string, args ...any) model.Reply {
	if l.inCodeMode() {
		return model.Reply{Calls: []model.Call{model.Script("text(await tools." + name + "(" + fmt.Sprintf(format, args...) + "))")}}
	}
	return calls("", name, format, args...)
}
