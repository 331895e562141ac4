package codex

import (
	"context"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/sys/filewatch"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
)

// injectedPrefix starts the id of each item that we inject. Codex stores such an item with no echo.
const injectedPrefix = "msg_supercode_"

// triggerPrefix and the id of an input mark the turn that the input began.
const triggerPrefix = "supercode:"

// inputWithin is how long a turn that has a model may take to store its first input.
const inputWithin = 2 * time.Second

type injection struct {
	Thread string        `json:"threadId"`
	Items  []modelsInput `json:"items"`
}

// modelsInput is a message in the form in which the model gets it.
type modelsInput struct {
	Type    string `json:"type"`
	ID      string `json:"id"`
	Role    string `json:"role"`
	Content parts  `json:"content"`
}

// Deliver implements harness.Injector.
//
// An idle thread gets a turn, which its terminal shows. A busy one gets an
// injected message: a steer would throw away the text that the model is
// writing, and a tool's output with no call is not what every provider takes.
func (v *survey) Deliver(ctx context.Context, session bus.Session, in harness.Input) (bus.Outcome, error) {
	s, err := v.serverOf(ctx, session.ID)
	if err != nil {
		return "", err
	}
	defer s.note(session.ID)
	now, err := s.read(ctx, session.ID)
	if err == nil && now.activity().InTurn() && !awaitModelTurn(ctx, rollout(now.Path)) {
		now, err = s.read(ctx, session.ID)
		if err == nil && now.activity().InTurn() {
			err = harness.ErrBusy
		}
	}
	switch state := now.activity(); {
	case err != nil:
		return "", err
	case !state.Live():
		return "", harness.ErrNoSession
	case state.InTurn():
		return s.inject(ctx, now, in)
	case in.SteerOnly:
		return "", harness.ErrIdle
	}
	if err := v.checkFreedom(ctx, s, session, now.Path); err != nil {
		return "", err
	}
	input, err := literal(ctx, &s.peer, now.Cwd, in.Text)
	if err != nil {
		return "", err
	}
	return bus.Started, s.startTurn(ctx, inputParams{Thread: now.ID, ClientID: in.ID, Input: input, Trigger: triggerPrefix + in.ID})
}

// serverOf gives the server of a thread, unless its terminal UI has left it, which may be news.
func (v *survey) serverOf(ctx context.Context, id string) (*shared, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.server == nil || v.server.hasEnded() {
		return nil, harness.ErrNoSession
	}
	if err := v.update(ctx, false); err != nil {
		return nil, err
	}
	switch t := v.threads[id]; {
	case t != nil && t.takesMail():
		return v.server, nil
	case t != nil && t.activity().InTurn():
		return nil, harness.ErrBusy
	}
	v.changed()
	return nil, harness.ErrNoSession
}

// awaitModelTurn reports whether the running turn is a conversation with the model. A compaction, a review
// and the user's own command are turns too, which would store a message and show it to no model.
// The server does not say which kind runs, and for its first moments neither does the rollout.
func awaitModelTurn(ctx context.Context, path rollout) bool {
	if path.inModelTurn() {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, inputWithin)
	defer cancel()
	return filewatch.Until(ctx, string(path), func() (bool, error) { return path.inModelTurn(), nil }) == nil
}

// inModelTurn reports whether the last turn still runs, has had an input or a step, and is no review, which is announced before it starts.
func (path rollout) inModelTurn() bool {
	words := []string{`"UserMessage"`, `"EnteredReviewMode"`, `"` + turnStarted + `"`, `"` + turnCompleted + `"`, `"` + turnAborted + `"`}
	spoke, started := false, false
	for r := range path.before(harness.TranscriptEnd(string(path)), slices.Concat(words, modelWords)...) {
		switch {
		case r.item().kind() == reviewBegan:
			return false
		case started:
			return spoke
		case r.event() == turnCompleted, r.event() == turnAborted:
			return false
		case r.isCall() && r.fromModel(): // a review's calls are stored in a thread of its own
			return true
		}
		spoke, started = spoke || r.fromModel() || r.item().kind() == userMessage, r.event() == turnStarted
	}
	return spoke
}

func (s *shared) startTurn(ctx context.Context, params inputParams) error {
	_, err := jsonrpc.Call[jsonrpc.Empty](ctx, &s.peer, "turn/start", params)
	if takesNoInput(err) {
		return harness.ErrBusy
	}
	return err
}

// inject adds a message to the running turn. If that has just ended, Codex
// only stores the message, and one that may wake is given a turn.
func (s *shared) inject(ctx context.Context, t summary, in harness.Input) (bus.Outcome, error) {
	before := harness.TranscriptEnd(t.Path)
	message := modelsInput{Type: "message", ID: injectedPrefix + in.ID, Role: "user", Content: parts{{Type: "input_text", Text: in.Text}}}
	if _, err := jsonrpc.Call[jsonrpc.Empty](ctx, &s.peer, "thread/inject_items", injection{Thread: t.ID, Items: []modelsInput{message}}); err != nil {
		return "", err
	}
	// From here on it has been handed over, whatever else fails.
	now, err := s.read(ctx, t.ID)
	if !missed(t.Path, before, in.Text, err == nil && !now.activity().InTurn()) {
		return bus.Steered, nil
	}
	if in.SteerOnly || s.startTurn(ctx, inputParams{Thread: t.ID, ClientID: in.ID, Input: []part{}}) != nil {
		return bus.NotWoken, nil
	}
	return bus.Started, nil
}

// missed reports whether the transcript, from offset on, has text with no turn to read it.
func missed(transcript string, offset int64, text string, idle bool) bool {
	unread := false
	_, _ = Harness{}.History(transcript, offset, func(out harness.Event) {
		switch out.Kind {
		case bus.InputTaken:
			unread = unread || out.Text == text
		case bus.TurnEnded:
			idle = true
			// Its user has just stopped the turn that had it, and is not to be overruled.
			unread = unread && out.End.Status == bus.TurnCompleted
		case bus.TurnBegan:
			idle, unread = false, false
		case harness.ModelHeard:
			unread = false
		}
	})
	return unread && idle
}
