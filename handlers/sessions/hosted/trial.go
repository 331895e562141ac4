package hosted

import (
	"context"
	"errors"
	"os"

	"supercode/bus"
	"supercode/handlers/harness"
)

// tryHarness starts a harness for an agent that is not in the log, and ends it. No model is called.
func (h *Host) tryHarness(ctx context.Context, _ bus.Caller, trial bus.Trial) (bus.Tried, error) {
	program, err := h.FindHarness(trial.Harness)
	if err != nil {
		return bus.Tried{}, bus.Errorf(bus.Invalid, "%v", err)
	}
	agent := bus.Agent{ID: "trial-" + bus.RandomHex(6), Name: "doctor", Harness: trial.Harness, Environment: trial.Environment}
	spec, err := h.Base.Spec(agent, bus.Session{})
	if err != nil {
		return bus.Tried{}, err
	}
	defer os.RemoveAll(spec.Scratch)
	spec.Agent.Cwd, err = os.MkdirTemp(spec.Scratch, "work")
	if err != nil {
		return bus.Tried{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	conn, err := program.Start(ctx, spec)
	if err != nil {
		return bus.Tried{Error: err.Error(), LoggedOut: errors.Is(err, harness.ErrLoggedOut)}, nil
	}
	return bus.Tried{}, conn.Close()
}
