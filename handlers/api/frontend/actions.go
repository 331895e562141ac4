package frontend

import (
	"context"
	"math"

	"supercode/bus"
	"supercode/bus/client"
	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/api/turns"
)

func (q *request) input(ctx context.Context, prompt protocol.Prompt, mode bus.Mode) (accepted bus.Accepted, err error) {
	err = q.session.lease.act(q.client, func() error {
		accepted, err = q.server.Turns.Submit(ctx, bus.Input{Name: q.agent.Address, ID: bus.NewInputID(), Text: prompt.Prompt, Mode: mode}, prompt.ImageURLs)
		return err
	})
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
	from := q.server.Turns.Output.Last(q.agent.Mailbox)
	accepted, err := q.input(ctx, prompt, bus.Wake)
	if err != nil {
		return protocol.Reply{}, err
	}
	reply := protocol.Reply{InputID: accepted.ID}
	switch end, err := q.server.Turns.Await(ctx, turns.Submitted{Mailbox: q.agent.Mailbox, Input: accepted.ID, After: from}, nil); {
	case err != nil:
		return reply, err
	case end.Status == bus.TurnCompleted:
		reply.Reply = end.Text
		return reply, nil
	case end.Status == bus.TurnInterrupted:
		return reply, protocol.Errorf(protocol.Execution, "the turn was interrupted")
	case end.ID == "":
		return reply, protocol.Errorf(protocol.Execution, "the input never ran: %s", end.Error)
	default:
		return reply, protocol.Errorf(protocol.Execution, "the turn failed: %s", end.Error)
	}
}

func (q *request) interrupt(ctx context.Context, params protocol.InterruptParams) (protocol.Interrupted, error) {
	if err := bus.CheckLine("expected_turn", params.ExpectedTurn, bus.MaxKey); err != nil {
		return protocol.Interrupted{}, err
	}
	var reply bus.Interrupted
	err := q.session.lease.act(q.client, func() (err error) {
		reply, err = client.Call(ctx, q.server.Client, bus.InterruptTurn, bus.Interrupt{Name: q.agent.Address, Turn: params.ExpectedTurn})
		return err
	})
	return protocol.Interrupted(reply), err
}

// close ends the process. The agent, its session and the token stay, and the next input resumes it.
func (q *request) close(ctx context.Context, _ protocol.None) (protocol.Closed, error) {
	after := q.server.Turns.Output.Last(q.agent.Mailbox)
	q.session.closing.Store(&stretch{after, math.MaxUint64})
	_, err := client.Call(ctx, q.server.Client, bus.StopRuntime, bus.Target{Name: q.agent.Address})
	q.session.closing.Store(&stretch{after, q.server.Turns.Output.Last(q.agent.Mailbox)})
	return protocol.Closed{Closed: true}, err
}

func (q *request) unsupported(context.Context, protocol.None) (protocol.None, error) {
	return protocol.None{}, protocol.Errorf(protocol.UnsupportedAction, "this runtime has no operations or tasks, as its descriptor says")
}
