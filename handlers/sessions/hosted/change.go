package hosted

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/handlers/delivery"
	"supercode/handlers/harness"
	"supercode/handlers/harness/all"
	"supercode/handlers/sessions/account"
	"supercode/projections"
)

// Changer shows and changes agents, and hands them over.
type Changer struct {
	host *Host
	// fallback is that of an agent which names none.
	fallback bus.Fallback
}

// NewChanger gives a Changer, and adds its routes to mux.
func NewChanger(mux *service.Mux, host *Host, fallback bus.Fallback) *Changer {
	c := &Changer{host: host, fallback: fallback}
	service.Handle(mux, bus.ShowAgent, c.show)
	service.Handle(mux, bus.CompactAgent, c.compact)
	service.Handle(mux, bus.AdoptSession, c.adopt)
	service.Handle(mux, bus.ChangeAgent, func(ctx context.Context, caller bus.Caller, q bus.Change) (bus.AgentReport, error) {
		b, err := c.agent(q.Name)
		if err == nil {
			err = c.change(ctx, b, q, byOwner)
		}
		if err != nil {
			return bus.AgentReport{}, err
		}
		return c.report(b.ID, caller)
	})
	return c
}

// changeCause says who wants a change.
type changeCause int

const (
	byOwner changeCause = iota
	// byLimit is a fallback. It may cut a turn short, and may give no more freedom.
	byLimit
)

// plan is a change, with all that it leaves unsaid worked out.
type plan struct {
	bus.Changing
	// was and next are the agent, with its arguments, before and after.
	was, next bus.Agent
	// saved names the environment that was saved for it, if any.
	saved string
}

// restarts reports whether a running harness cannot have the new settings.
func (p plan) restarts() bool {
	was, next := p.was, p.next
	return p.Handover != "" || was.Model != next.Model || was.Environment != next.Environment || was.Unattended != next.Unattended || !slices.Equal(was.Args, next.Args)
}

func (c *Changer) agent(name string) (projections.Mailbox, error) {
	b, err := c.host.resolve(name)
	if err == nil && b.Agent == nil {
		err = bus.Errorf(bus.Invalid, "%s is a session, not an agent; `supercode name` makes it one, and `supercode agent adopt` hosts it once its terminal is closed", b.Name())
	}
	return b, err
}

// change leaves the agent as it was unless it succeeds.
func (c *Changer) change(ctx context.Context, b projections.Mailbox, change bus.Change, cause changeCause) error {
	r := c.host.runtime(b.ID)
	change.Name = r.address()
	p, err := c.plan(b, change, cause)
	if err == nil {
		_, err = client.Call(ctx, c.host.Client, bus.RecordChange, bus.Changing{Change: p.Change, Trial: true})
	}
	if err == nil && p.Handover != "" {
		err = c.checkNewSession(ctx, b, p.next, cause)
	}
	if err != nil {
		return errors.Join(err, c.host.Home.RemoveEnvironment(p.saved))
	}
	if p.restarts() {
		r.cancelStart()
	}
	err = r.do(ctx, func() error { return r.change(p, cause) })
	switch {
	case err == nil && p.was.Environment != p.next.Environment:
		return c.removeUnusedEnvironment(p.was.Environment)
	case err != nil && bus.CodeOf(err) != bus.Failed: // after any other, the log may have it
		return errors.Join(err, c.host.Home.RemoveEnvironment(p.saved))
	}
	return err
}

// removeUnusedEnvironment spares one that another agent shares, as those of one provider key do.
func (c *Changer) removeUnusedEnvironment(name string) error {
	used, err := projections.Look(c.host.Store, func(v *projections.View) bool {
		return slices.ContainsFunc(v.Mailboxes(), func(b projections.Mailbox) bool { return b.Agent != nil && b.Agent.Environment == name })
	})
	if used || err != nil {
		return err
	}
	return c.host.Home.RemoveEnvironment(name)
}

func (c *Changer) plan(b projections.Mailbox, change bus.Change, cause changeCause) (p plan, err error) {
	p.was, err = c.host.Home.WithArgs(*b.Agent)
	if err != nil && change.Args == nil {
		return p, err
	}
	if change.Harness != nil && *change.Harness != p.was.Harness {
		change, p.saved, err = c.onHarness(b, change)
		if err != nil {
			return p, err
		}
	}
	if change.Args == nil {
		change.Args = &p.was.Args // its freedom follows from them
	}
	p.Change, p.next = change, change.Apply(p.was)
	p.next.ArgsFile = ""
	switch {
	case !b.Hosted():
	case cause == byLimit && p.next.Harness != p.was.Harness:
		p.Handover = "that session reached its usage limit"
	case p.next.Harness != p.was.Harness:
		p.Handover = "your owner handed you over to " + p.next.Harness
	case p.next.Cwd != p.was.Cwd:
		// A harness ties a session to its directory, and the conversation is full of that one's paths.
		p.Handover = fmt.Sprintf("your directory was changed from %s to %s", p.was.Cwd, p.next.Cwd)
	case b.Session.ID != "" && c.movesHome(p.was, p.next):
		p.Handover = "your harness now keeps its sessions somewhere else"
	}
	return p, nil
}

// onHarness completes a change of harness: a model, arguments and variables are one harness's own.
func (c *Changer) onHarness(b projections.Mailbox, change bus.Change) (_ bus.Change, saved string, err error) {
	h, err := c.host.FindHarness(*change.Harness)
	if err != nil {
		return change, "", bus.Errorf(bus.Invalid, "%v", err)
	}
	info := h.Info()
	change.Harness = &info.Name
	owner, err := projections.Look(c.host.Store, func(v *projections.View) string { return v.Machine().Owner })
	switch {
	case err != nil || info.Name == b.Agent.Harness:
		return change, "", err
	case b.ID == owner:
		return change, "", bus.Errorf(bus.Invalid, "%s is your own mailbox, which no harness can run", b.Name())
	case !b.Hosted() && !b.Plain():
		return change, "", bus.Errorf(bus.Invalid, "%s has a session of somebody's own; `supercode agent adopt` hosts it once its terminal is closed", b.Name())
	}
	if change.Model == nil {
		change.Model = new("")
	}
	if change.Args == nil {
		change.Args = &[]string{}
	}
	if change.Unattended == nil {
		// It goes on without prompts if it had none, unless that is more freedom on this harness.
		change.Unattended = new(info.WithFreedom(bus.Agent{Unattended: true, Args: *change.Args}).Freedom() <= b.Freedom())
	}
	if change.Environment != nil {
		return change, "", nil
	}
	env, err := all.EnvironmentFor(c.host.Home, *b.Agent, info.Name)
	if err == nil {
		saved, err = c.host.Home.SaveEnvironment(env)
	}
	change.Environment = &saved
	return change, saved, err
}

// movesHome reports whether the harness would look for the agent's session somewhere else.
func (c *Changer) movesHome(was, next bus.Agent) bool {
	before, unreadable := c.harnessHome(was.Harness, was.Environment)
	after, _ := c.harnessHome(next.Harness, next.Environment)
	return unreadable == nil && before != after
}

// harnessHome gives the directory in which a harness keeps its sessions under a saved environment, if it says.
func (c *Changer) harnessHome(name, environment string) (string, error) {
	h, err := c.host.FindHarness(name)
	identifier, says := h.(harness.Identifier)
	if !says {
		return "", err
	}
	env, err := c.host.Base.Env(environment)
	return identifier.Home(func(name string) string { return env[name] }), err
}

// checkNewSession starts the harness and ends it again, before the old session is given up. Only a
// harness that runs can say whether it is logged in, and what its user's own settings let it do.
func (c *Changer) checkNewSession(ctx context.Context, b projections.Mailbox, next bus.Agent, cause changeCause) error {
	h, err := c.host.FindHarness(next.Harness)
	if err != nil {
		return err
	}
	next = h.Info().WithFreedom(next)
	session, err := c.tryStart(ctx, h, next, bus.Session{})
	if err != nil {
		return bus.Errorf(bus.Invalid, "%s stays as it is, since it could not start on %s: %v", b.Name(), next.Harness, err)
	}
	session.State = bus.SessionIdle
	if freedom := (projections.Mailbox{Agent: &next, Session: session}).Freedom(); cause == byLimit && freedom > b.Freedom() {
		return bus.Errorf(bus.Forbidden, "on %s it %s, and now it %s", next.Harness, freedom, b.Freedom())
	}
	return nil
}

// tryStart gives the session that the harness has when it is started on stored, and ends it again.
func (c *Changer) tryStart(ctx context.Context, h harness.Harness, agent bus.Agent, stored bus.Session) (session bus.Session, err error) {
	if err := c.host.lacks(agent); err != nil {
		return session, err
	}
	spec, err := c.host.Base.Spec(agent, stored)
	if err != nil {
		return session, err
	}
	// The agent's own harness may still be using its directory.
	spec.Scratch, err = os.MkdirTemp(spec.Scratch, "")
	if err != nil {
		return session, err
	}
	defer os.RemoveAll(spec.Scratch)
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	conn, err := h.Start(ctx, spec)
	if err != nil {
		return session, err
	}
	session = conn.Session()
	_ = conn.Close() // it has done nothing
	for range conn.Events() {
	}
	return session, nil
}

// change ends the harness if it must, in a way that keeps its tasks open, and logs the change.
func (r *runtime) change(p plan, cause changeCause) error {
	b, err := r.mailbox()
	switch {
	case err != nil:
		return err
	case b.Deleted:
		return errDeleted(b)
	case b.Agent.Harness != p.was.Harness || b.Agent.Environment != p.was.Environment || b.Agent.Cwd != p.was.Cwd:
		return bus.Errorf(bus.Busy, "%s was changed meanwhile; look at it, and try again", b.Name())
	case cause == byLimit && b.Delivery.Pause.Kind != bus.UsageLimit:
		return errLimitOver
	}
	if p.restarts() {
		if err := r.checkRestart(b, p); err != nil {
			return err
		}
		r.end(bus.EndSuspended, "its settings were changed")
	}
	observed, err := client.Call(r.life.recording, r.Client, bus.RecordChange, p.Changing)
	if err != nil {
		return err
	}
	for _, end := range observed.Ended {
		r.output.endTurn(end)
	}
	if p.restarts() {
		r.capabilities.Store(nil)
		r.report(bus.Observation{Kind: bus.SawOwner}) // whatever it waited for may be mended now
	}
	return nil
}

// checkRestart refuses to cut work short, unless that is held up anyway or the agent is leaving its harness.
func (r *runtime) checkRestart(b projections.Mailbox, p plan) error {
	switch err := r.vacant(b); {
	case err != nil:
		return err
	case b.Delivery.Pause.Kind != "" || p.next.Harness != p.was.Harness:
	case r.inTurn():
		return delivery.ErrInTurn(b)
	case len(b.Delivery.Work) > 0:
		return bus.Errorf(bus.Busy, "%s has a timer or a command running in the background, which the change would end; wait for it, or end it with `supercode agent stop`", b.Name())
	}
	return nil
}

// account gives what an attempt must begin with: after a hand-over, the account of the earlier session.
func (r *runtime) account(ctx context.Context, attempt string) string {
	b, err := r.mailbox()
	if err != nil || !delivery.NeedsAccount(b, attempt) {
		return ""
	}
	text, err := account.Write(ctx, r.Store, r.Turns, b)
	if err != nil {
		slog.Error("the account of an earlier session was not written", "agent", r.id, "error", err)
	}
	return text
}
