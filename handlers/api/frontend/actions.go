package frontend

import (
	"context"
	"math"

	"supercode/bus"
	"supercode/bus/attachment"
	"supercode/bus/client"
	protocol "supercode/bus/wire/frontend"
)

// control makes a call that needs the lease.
func control[Request, Reply any](ctx context.Context, q *request, route bus.Route[Request, Reply], params Request) (reply Reply, err error) {
	err = q.session.lease.act(q.client, func() error {
		reply, err = client.Call(ctx, q.server.Client, route, params)
		return err
	})
	return reply, err
}

func (q *request) input(ctx context.Context, prompt protocol.Prompt, mode bus.Mode) (bus.Accepted, error) {
	// The runtime checks this too, but a text can be too large to reach it.
	if len(prompt.Prompt) > bus.MaxBody {
		return bus.Accepted{}, bus.CheckBody(prompt.Prompt)
	}
	images, err := attachment.Save(q.server.Home, prompt.ImageURLs)
	if err != nil {
		return bus.Accepted{}, err
	}
	accepted, err := control(ctx, q, bus.SubmitInput, bus.Input{Name: q.agent.Address, Text: prompt.Prompt, Images: images, Mode: mode})
	// If the client went away, the input may run all the same. The next daemon sweeps up otherwise.
	if err != nil && ctx.Err() == nil {
		attachment.Discard(images)
	}
	return accepted, err
}

func (q *request) sendInput(ctx context.Context, prompt protocol.Prompt) (protocol.Accepted, error) {
	accepted, err := q.input(ctx, prompt, bus.Wake)
	return protocol.Accepted{Accepted: true, InputID: accepted.ID, Outcome: string(accepted.Outcome)}, err
}

func (q *request) steer(ctx context.Context, prompt protocol.Prompt) (protocol.Queued, error) {
	accepted, err := q.input(ctx, prompt, bus.Queue)
	return protocol.Queued{Queued: true, InputID: accepted.ID}, err
}

// submit waits for the end of the turn that takes its input. That turn goes on if the client leaves.
func (q *request) submit(ctx context.Context, prompt protocol.Prompt) (protocol.Reply, error) {
	from := q.server.Turns.Last(q.agent.Mailbox)
	accepted, err := q.input(ctx, prompt, bus.Wake)
	if err != nil {
		return protocol.Reply{}, err
	}
	reply, turn := protocol.Reply{InputID: accepted.ID}, ""
	for out, err := range q.server.Turns.Follow(ctx, q.agent.Mailbox, from) {
		switch {
		case err != nil:
			return reply, err
		case out.Kind == bus.InputRefused && out.Input == accepted.ID:
			return reply, protocol.Errorf(protocol.Execution, "the input never ran: %s", out.Text)
		case out.Kind == bus.InputTaken && out.Input == accepted.ID:
			turn = out.Turn
		case out.Kind == bus.TurnEnded && out.Turn == turn:
			reply.Reply = out.End.Text
			return reply, turnError(*out.End)
		}
	}
	return reply, ctx.Err()
}

func turnError(end bus.Turn) error {
	switch end.Status {
	case bus.TurnCompleted:
		return nil
	case bus.TurnInterrupted:
		return protocol.Errorf(protocol.Execution, "the turn was interrupted")
	default:
		return protocol.Errorf(protocol.Execution, "the turn failed: %s", end.Error)
	}
}

func (q *request) interrupt(ctx context.Context, params protocol.InterruptParams) (protocol.Interrupted, error) {
	if err := bus.CheckLine("expected_turn", params.ExpectedTurn, bus.MaxKey); err != nil {
		return protocol.Interrupted{}, err
	}
	reply, err := control(ctx, q, bus.InterruptTurn, bus.Interrupt{Name: q.agent.Address, Turn: params.ExpectedTurn})
	return protocol.Interrupted(reply), err
}

// close ends the process. The agent, its session and the token stay, and the next input resumes it.
func (q *request) close(ctx context.Context, _ protocol.None) (protocol.Closed, error) {
	after := q.server.Turns.Last(q.agent.Mailbox)
	q.session.closing.Store(&stretch{after, math.MaxUint64})
	_, err := client.Call(ctx, q.server.Client, bus.StopRuntime, bus.Target{Name: q.agent.Address})
	q.session.closing.Store(&stretch{after, q.server.Turns.Last(q.agent.Mailbox)})
	return protocol.Closed{Closed: true}, err
}

func (q *request) unsupported(context.Context, protocol.None) (protocol.None, error) {
	return protocol.None{}, protocol.Errorf(protocol.UnsupportedAction, "this runtime has no operations or tasks, as its descriptor says")
}
