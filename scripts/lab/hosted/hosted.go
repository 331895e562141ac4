// Package hosted drives a harness.Conn in a test, without a daemon, and holds
// every event that passes to the Conn's contract. TestMain must call proc.Guard.
package hosted

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/scripts/lab/world"
)

// Spec gives the spec of a new agent in the world's workspace.
func Spec(t testing.TB, w *world.World) harness.Spec {
	t.Helper()
	scratch, err := os.MkdirTemp(w.Dir, "scratch")
	if err != nil {
		t.Fatal(err)
	}
	return harness.Spec{
		Agent: bus.Agent{ID: "worker", Name: "worker", Cwd: w.Workspace},
		Env:   maps.Clone(w.Env), Scratch: scratch, Launch: proc.Launch,
	}
}

// Session is a Conn and what it has done so far.
type Session struct {
	harness.Conn
	// Seen holds the events that were read. A test may empty it.
	Seen []harness.Event
	// Fate maps the id of each input to bus.InputTaken, harness.InputDropped or harness.InputBlocked, or to "" while it waits.
	Fate map[string]bus.OutputKind

	inTurn bool
}

// Start starts a session, which ends with the test.
func Start(t testing.TB, h harness.Harness, spec harness.Spec) *Session {
	t.Helper()
	// The context ends at once, since it may bound only the start.
	ctx, cancel := context.WithTimeout(t.Context(), world.Patience)
	defer cancel()
	spec.Agent.Harness = h.Info().Name
	conn, err := h.Start(ctx, spec)
	if err != nil {
		t.Fatalf("start: %v", err)
	}
	s := &Session{Conn: conn, Fate: map[string]bus.OutputKind{}}
	t.Cleanup(func() { s.Stop(t) })
	return s
}

// Stop closes the session and reads its events to their end.
func (s *Session) Stop(t testing.TB) {
	t.Helper()
	if err := s.Close(); err != nil {
		t.Errorf("close: %v", err)
	}
	s.Drain(t)
}

// Drain reads until the events end.
func (s *Session) Drain(t testing.TB) {
	t.Helper()
	for _, more := s.next(t); more; {
		_, more = s.next(t)
	}
}

// Give submits an input, which must have that outcome, and gives its id.
func (s *Session) Give(t testing.TB, in harness.Input, want bus.Outcome) string {
	t.Helper()
	in.ID = "input-" + bus.RandomHex(6)
	outcome, err := s.Submit(world.Context(t), in)
	if err != nil || outcome != want {
		t.Fatalf("submitting %.80q gave %q, %v; want %q", in.Text, outcome, err, want)
	}
	s.Fate[in.ID] = ""
	return in.ID
}

// Begin starts a turn with text, and gives the input's id.
func (s *Session) Begin(t testing.TB, text string) string {
	t.Helper()
	return s.Give(t, harness.Input{Text: text}, bus.Started)
}

// Steer adds text to the running turn, and gives the input's id.
func (s *Session) Steer(t testing.TB, text string) string {
	t.Helper()
	return s.Give(t, harness.Input{Text: text}, bus.Steered)
}

// Turn runs a whole turn, which must complete without a request.
func (s *Session) Turn(t testing.TB, text string) bus.Turn {
	t.Helper()
	s.Begin(t, text)
	return s.End(t, bus.TurnCompleted)
}

// End reads to the end of a turn, which must have that status and raise no request on the way.
func (s *Session) End(t testing.TB, want bus.TurnStatus) bus.Turn {
	t.Helper()
	turn := *s.Await(t, bus.TurnEnded).End
	if turn.Status != want {
		t.Fatalf("the turn ended as %+v; want %s\n%s", turn, want, s)
	}
	return turn
}

// Await reads up to the next event of a kind. It fails at a request or a turn's end that comes first.
func (s *Session) Await(t testing.TB, kind bus.OutputKind) harness.Event {
	t.Helper()
	for {
		switch event, more := s.next(t); {
		case !more:
			t.Fatalf("the session ended before %s: %v\n%s", kind, s.Err(), s)
		case event.Kind == kind:
			return event
		case event.Kind == bus.TurnEnded, event.Kind == bus.RequestRaised:
			t.Fatalf("%s came before %s\n%s", event.Kind, kind, s)
		}
	}
}

// Next reads one event, which must come.
func (s *Session) Next(t testing.TB) harness.Event {
	t.Helper()
	event, more := s.next(t)
	if !more {
		t.Fatalf("the session ended: %v\n%s", s.Err(), s)
	}
	return event
}

// Answer responds to a request.
func (s *Session) Answer(t testing.TB, request *harness.Request, decision bus.Decision, text string) {
	t.Helper()
	if err := s.Respond(world.Context(t), request.ID, decision, text); err != nil {
		t.Fatalf("respond: %v", err)
	}
}

// Recalled gives the inputs that the stored conversation holds from offset on, a line each.
func (s *Session) Recalled(t testing.TB, offset int64) string {
	t.Helper()
	var all strings.Builder
	if err := s.Recall(world.Context(t), offset, func(text string) { all.WriteString(text + "\n") }); err != nil {
		t.Fatalf("recall: %v", err)
	}
	return all.String()
}

// Of gives the Seen events of a kind.
func (s *Session) Of(kind bus.OutputKind) []harness.Event {
	var events []harness.Event
	for _, event := range s.Seen {
		if event.Kind == kind {
			events = append(events, event)
		}
	}
	return events
}

// Text joins the text of the Seen events of a kind.
func (s *Session) Text(kind bus.OutputKind) string {
	var text strings.Builder
	for _, event := range s.Of(kind) {
		text.WriteString(event.Text)
	}
	return text.String()
}

// String lists the Seen events.
func (s *Session) String() string {
	var list strings.Builder
	for _, e := range s.Seen {
		fmt.Fprintf(&list, "%s %s %.80q", e.Kind, e.Input, e.Text)
		switch {
		case e.Tool != nil:
			fmt.Fprintf(&list, " %s %.200s %.200q", e.Tool.Name, e.Tool.Input, e.Tool.Output)
		case e.Request != nil:
			fmt.Fprintf(&list, " %s", e.Request.Detail)
		case e.End != nil:
			fmt.Fprintf(&list, " %+v %+v", *e.End, e.End.Pause)
		case e.Work != nil:
			fmt.Fprintf(&list, " %+v", *e.Work)
		case e.Pause != nil:
			fmt.Fprintf(&list, " %+v", *e.Pause)
		case e.Reason != "":
			fmt.Fprintf(&list, " %q", e.Reason)
		}
		list.WriteByte('\n')
	}
	return list.String()
}

func (s *Session) next(t testing.TB) (harness.Event, bool) {
	t.Helper()
	select {
	case event, more := <-s.Events():
		if more {
			s.Seen = append(s.Seen, event)
			if fault := s.check(event); fault != "" {
				t.Errorf("the last event %s\n%s", fault, s)
			}
		}
		return event, more
	case <-time.After(world.Patience):
		t.Fatalf("no event came after these:\n%s", s)
		return harness.Event{}, false
	}
}

// check says how an event breaks the contract, if it does.
func (s *Session) check(event harness.Event) string {
	if event.Input != "" && settlesInput(event.Kind) {
		if fate, known := s.Fate[event.Input]; !known || fate != "" {
			return "settles an input that does not wait"
		}
		s.Fate[event.Input] = event.Kind
	}
	was := s.inTurn
	switch event.Kind {
	case bus.TurnBegan:
		s.inTurn = true
		if was {
			return "begins a turn within another"
		}
	case bus.TurnEnded:
		s.inTurn = false
		if !was {
			return "ends a turn that never began"
		}
	case bus.InputTaken, bus.TextDelta, bus.ThinkingDelta, bus.ToolStarted, harness.ModelHeard, harness.ModelPaused:
		if !was {
			return "is outside any turn"
		}
	}
	return incomplete(event)
}

func settlesInput(kind bus.OutputKind) bool {
	return kind == bus.InputTaken || kind == harness.InputDropped || kind == harness.InputBlocked
}

// incomplete says which field an event lacks, if its kind needs one.
func incomplete(event harness.Event) string {
	switch event.Kind {
	case harness.ModelPaused:
		if event.Pause == nil || event.Pause.Kind == "" {
			return "names no pause"
		}
	case harness.WorkBegan, harness.WorkEnded:
		if event.Work == nil || event.Work.ID == "" {
			return "names no work"
		}
	case bus.TurnEnded:
		if event.End.Status == "" {
			return "has no status"
		}
	}
	return ""
}
