package claude

import (
	"github.com/google/uuid"

	"supercode/bus"
	"supercode/handlers/harness"
)

// Terminal implements harness.Opener.
func (h Harness) Terminal(spec harness.Spec) ([]string, bus.Session, error) {
	args, err := agentArgs(spec)
	if err != nil {
		return nil, bus.Session{}, err
	}
	session, stored := h.locate(spec)
	flag := "--session-id"
	if stored {
		spoken := false
		if _, err := h.History(session.Transcript, 0, func(harness.Event) { spoken = true }); err != nil {
			return nil, session, err
		}
		if spoken {
			flag = "--resume"
		} else {
			// Claude Code will neither resume a file with no message in it, nor use its id again.
			spec.Session.ID = uuid.NewString()
			session, _ = h.locate(spec)
		}
	}
	session.Promptless = spec.Session.Promptless || promptless(args)
	return append([]string{program, flag, session.ID}, args...), session, nil
}
