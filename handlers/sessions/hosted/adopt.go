package hosted

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/bus/sys/home"
	"supercode/handlers/harness"
	"supercode/projections"
)

// Codex's shared server keeps a thread for a minute after its terminal has closed.
const (
	releaseWithin  = 90 * time.Second
	releaseRecheck = 3 * time.Second
)

// adopt hosts a session whose terminal was closed. Its next mail resumes it.
func (c *Changer) adopt(ctx context.Context, caller bus.Caller, q bus.Adoption) (report bus.AgentReport, err error) {
	b, err := c.host.resolve(q.Session)
	if err == nil {
		err = c.checkResumable(ctx, b, q.Environment)
	}
	if err != nil {
		return report, err
	}
	past := &lease{Since: time.Now(), Places: []place{{Transcript: b.Session.Transcript}}}
	adopted, err := client.Call(ctx, c.host.Client, bus.RecordAdoption, q)
	if err != nil {
		return report, err
	}
	r := c.host.runtime(adopted.ID)
	err = r.do(ctx, func() error {
		// Mail that waited for it may have started a turn already, and the past must not come after that.
		past.Seq = r.Turns.Last(r.id)
		if past.Seq > 0 {
			return nil
		}
		return r.importHistory(past, b.Session.Harness)
	})
	if err != nil {
		slog.Warn("an adopted session's past was not read", "agent", r.id, "error", err)
	}
	return c.report(adopted.ID, caller)
}

// checkResumable refuses a session that the harness, with that environment, would replace by an empty one.
func (c *Changer) checkResumable(ctx context.Context, b projections.Mailbox, environment string) error {
	if err := b.CheckAdoptable(); err != nil {
		return err
	}
	session := b.Session
	switch here, err := c.harnessHome(session.Harness, environment); {
	case err != nil:
		return err
	case session.Home != "" && home.RealPath(here) != home.RealPath(session.Home):
		return bus.Errorf(bus.Invalid, "%s is stored in %s, but with these variables %s looks in %s; adopt it from a shell like its terminal's, or add the variable with --env",
			b.Name(), session.Home, session.Harness, here)
	}
	switch resumed, err := c.tryResume(ctx, bus.Agent{ID: b.ID, Name: b.Name(), Harness: session.Harness, Cwd: session.Cwd, Environment: environment}, session); {
	case err != nil:
		return bus.Errorf(bus.Invalid, "%s cannot be hosted: %v", b.Name(), err)
	case resumed.ID != session.ID || resumed.Transcript != "" && harness.TranscriptEnd(resumed.Transcript) == 0:
		return bus.Errorf(bus.Invalid, "%s has no stored conversation to resume; `supercode agent create` makes an agent with a new one", b.Name())
	}
	return nil
}

// tryResume is tryStart, repeated while the harness holds the session. It gives no sign when it lets go.
func (c *Changer) tryResume(ctx context.Context, agent bus.Agent, session bus.Session) (bus.Session, error) {
	h, err := c.host.FindHarness(agent.Harness)
	if err != nil {
		return session, err
	}
	defer os.Remove(harness.Scratch(c.host.Home, agent.ID)) // it is empty, and the agent may get another id
	for deadline := time.Now().Add(releaseWithin); ; {
		resumed, err := c.tryStart(ctx, h, agent, session)
		if _, held := errors.AsType[harness.HeldError](err); !held || time.Now().After(deadline) || !service.Sleep(ctx, nil, releaseRecheck) {
			return resumed, err
		}
	}
}
