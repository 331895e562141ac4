package harness

import (
	"context"
	"fmt"

	"supercode/bus"
)

// Summarizer is a Harness that can make one disposable call to a small model,
// with no tools, that touches no session.
type Summarizer interface {
	// Summarize gives the model's answer to prompt. An empty Spec.Agent.Model selects a small one
	// or, if the harness knows of none, Spec.Session.Model: the words go to no other provider than the session's.
	Summarize(ctx context.Context, spec Spec, prompt string) (string, error)
}

// Answer gives an idle session one prompt, and waits for the last text of its turn.
func Answer(ctx context.Context, conn Conn, prompt string) (string, error) {
	if _, err := conn.Submit(ctx, Input{ID: "prompt", Text: prompt}); err != nil {
		return "", err
	}
	for {
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case event, open := <-conn.Events():
			switch {
			case !open:
				return "", conn.Err()
			case event.Kind != bus.TurnEnded:
			case event.End.Status != bus.TurnCompleted:
				return "", fmt.Errorf("the turn ended as %s: %s", event.End.Status, event.End.Error)
			default:
				return event.End.Text, nil
			}
		}
	}
}
