package hosted

import (
	"context"
	"errors"
	"os"

	"supercode/handlers/harness"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/projections"
)

// Serve adds the routes that act on runtimes to mux.
func (h *Host) Serve(mux *service.Mux) {
	h.serveTarget(mux, bus.StartRuntime, false, (*runtime).resume)
	h.serveTarget(mux, bus.StopRuntime, true, func(r *runtime) error {
		r.halt("the owner stopped it")
		return nil
	})
	h.serveTarget(mux, bus.ResetRuntime, true, (*runtime).reset)
	service.Handle(mux, bus.DescribeRuntime, func(_ context.Context, _ bus.Caller, q bus.Target) (bus.Runtime, error) {
		r, err := h.hosted(q.Name)
		if err != nil {
			return bus.Runtime{}, err
		}
		return r.describe()
	})
	service.Handle(mux, bus.OpenRuntime, h.serveOpen)
	service.Handle(mux, bus.CheckAgents, h.checkAgents)
	service.Handle(mux, bus.TryHarness, h.tryHarness)
	service.Handle(mux, bus.SubmitInput, h.serveInput)
	service.Handle(mux, bus.InterruptTurn, h.serveInterrupt)
	service.Handle(mux, bus.AnswerApproval, h.serveVerdict)
	service.Handle(mux, bus.DeleteAgent, h.serveDelete)
}

// serveTarget serves a route that does one thing to a runtime, then describes it. urgent cuts a slow start short.
func (h *Host) serveTarget(mux *service.Mux, route bus.Route[bus.Target, bus.Runtime], urgent bool, act func(*runtime) error) {
	service.Handle(mux, route, func(ctx context.Context, _ bus.Caller, q bus.Target) (bus.Runtime, error) {
		r, err := h.hosted(q.Name)
		if err != nil {
			return bus.Runtime{}, err
		}
		if urgent {
			r.cancelStart()
		}
		return within(ctx, r, func() (bus.Runtime, error) {
			if err := act(r); err != nil {
				return bus.Runtime{}, err
			}
			return r.describe()
		})
	})
}

func (r *runtime) cancelStart() {
	if cancel := r.abortStart.Load(); cancel != nil {
		(*cancel)()
	}
}

func (h *Host) resolve(name string) (projections.Mailbox, error) {
	return projections.Query(h.Store, func(v *projections.View) (projections.Mailbox, error) { return v.Resolve(name) })
}

// hosted finds the runtime of an agent that has a harness.
func (h *Host) hosted(name string) (*runtime, error) {
	b, err := h.resolve(name)
	switch {
	case err != nil:
		return nil, err
	case b.Plain():
		return nil, bus.Errorf(bus.Invalid, "%s is a plain mailbox, with no harness to run; `supercode agent create NAME --harness H` makes an agent that has one", b.Name())
	case !b.Hosted():
		return nil, bus.Errorf(bus.Invalid, "%s runs in somebody's own terminal, so supercode can only send it mail", b.Name())
	}
	return h.runtime(b.ID), nil
}

func (r *runtime) describe() (bus.Runtime, error) {
	return projections.Query(r.Store, func(v *projections.View) (bus.Runtime, error) {
		b, _ := v.Mailbox(r.id)
		described := bus.Runtime{Peer: v.Peer(b)}
		if b.Turn != nil {
			described.Turn = b.Turn.ID
		}
		if known := r.capabilities.Load(); known != nil {
			described.Capabilities = *known
		} else if h, err := r.FindHarness(b.Harness()); err == nil {
			described.Capabilities = h.Info().Capabilities
		}
		return described, nil
	})
}

func (r *runtime) reset() error {
	b, err := r.mailbox()
	if err == nil {
		err = r.vacant(b)
	}
	if err == nil {
		r.halt("the owner reset it")
		_, err = client.Call(r.life.recording, r.Client, bus.RecordReset, bus.Target{Name: r.address()})
	}
	return err
}

func (h *Host) serveVerdict(ctx context.Context, _ bus.Caller, q bus.Verdict) (bus.Approval, error) {
	q.ID = bus.ApprovalID(q.ID)
	asked, err := projections.Query(h.Store, func(v *projections.View) (bus.Approval, error) {
		for _, approval := range v.Approvals() {
			if approval.ID == q.ID {
				return approval, nil
			}
		}
		return bus.Approval{}, bus.NoApproval(q.ID)
	})
	if err != nil {
		return bus.Approval{}, err
	}
	if asked.Consent {
		return client.Call(ctx, h.Client, bus.AnswerConsent, q)
	}
	r := h.runtime(asked.Mailbox)
	return within(ctx, r, func() (bus.Approval, error) { return r.respond(q) })
}

// serveDelete ends the runtime first, so that a deleted agent never has one.
func (h *Host) serveDelete(ctx context.Context, _ bus.Caller, q bus.Target) (bus.Identity, error) {
	b, err := h.resolve(q.Name)
	if err != nil || !b.Hosted() {
		return client.Call(ctx, h.Client, bus.RecordDelete, q)
	}
	r := h.runtime(b.ID)
	r.cancelStart()
	return within(ctx, r, func() (bus.Identity, error) {
		r.halt(b.Name() + " was deleted")
		deleted, err := client.Call(h.life.recording, h.Client, bus.RecordDelete, bus.Target{Name: r.address()})
		if err != nil {
			return deleted, err
		}
		h.forget(r, errDeleted(b))
		return deleted, errors.Join(h.Home.RemoveEnvironment(b.Agent.Environment), os.RemoveAll(harness.Scratch(h.Home, b.ID)))
	})
}

func errDeleted(b projections.Mailbox) error {
	return bus.Errorf(bus.NotFound, "%s was deleted", b.Name())
}

// address names the agent whatever it is called by now, since a stop can take seconds.
func (r *runtime) address() string {
	address, _ := projections.Look(r.Store, func(v *projections.View) string { // the writer refuses an empty one
		b, _ := v.Mailbox(r.id)
		return v.Address(b)
	})
	return address
}
