package frontend

import (
	"context"

	"supercode/bus"
	"supercode/bus/attachment"
	"supercode/bus/client"
	protocol "supercode/bus/wire/frontend"
)

// control makes a call that needs the lease.
func control[Request, Reply any](ctx context.Context, v *visit, route bus.Route[Request, Reply], request Request) (reply Reply, err error) {
	err = v.lease.act(v.id, func() error {
		reply, err = client.Call(ctx, v.Client, route, request)
		return err
	})
	return reply, err
}

func (v *visit) input(ctx context.Context, prompt protocol.Prompt, mode bus.Mode) (bus.Accepted, error) {
	// The runtime checks this too, but a text can be too large to reach it.
	if len(prompt.Prompt) > bus.MaxBody {
		return bus.Accepted{}, bus.CheckBody(prompt.Prompt)
	}
	images, err := attachment.Save(v.Home, prompt.ImageURLs)
	if err != nil {
		return bus.Accepted{}, err
	}
	accepted, err := control(ctx, v, bus.SubmitInput, bus.Input{Name: v.Address, Text: prompt.Prompt, Images: images, Mode: mode})
	// If the client went away, the input may run all the same. The next daemon sweeps up otherwise.
	if err != nil && ctx.Err() == nil {
		attachment.Discard(images)
	}
	return accepted, err
}

func (v *visit) sendInput(ctx context.Context, prompt protocol.Prompt) (protocol.Accepted, error) {
	accepted, err := v.input(ctx, prompt, bus.Wake)
	return protocol.Accepted{Accepted: true, InputID: accepted.ID, Outcome: string(accepted.Outcome)}, err
}

func (v *visit) steer(ctx context.Context, prompt protocol.Prompt) (protocol.Queued, error) {
	accepted, err := v.input(ctx, prompt, bus.Queue)
	return protocol.Queued{Queued: true, InputID: accepted.ID}, err
}

// submit waits for the end of the turn that takes its input. That turn goes on if the client leaves.
func (v *visit) submit(ctx context.Context, prompt protocol.Prompt) (protocol.Reply, error) {
	from := v.Turns.Last(v.Mailbox)
	accepted, err := v.input(ctx, prompt, bus.Wake)
	if err != nil {
		return protocol.Reply{}, err
	}
	reply, turn := protocol.Reply{InputID: accepted.ID}, ""
	for out, err := range v.Turns.Follow(ctx, v.Mailbox, from) {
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

func (v *visit) interrupt(ctx context.Context, params protocol.InterruptParams) (protocol.Interrupted, error) {
	if err := bus.CheckLine("expected_turn", params.ExpectedTurn, bus.MaxKey); err != nil {
		return protocol.Interrupted{}, err
	}
	reply, err := control(ctx, v, bus.InterruptTurn, bus.Interrupt{Name: v.Address, Turn: params.ExpectedTurn})
	return protocol.Interrupted(reply), err
}

// close ends the process. The agent, its session and the token stay, and the next input resumes it.
func (v *visit) close(ctx context.Context, _ protocol.None) (protocol.Closed, error) {
	_, err := client.Call(ctx, v.Client, bus.StopRuntime, bus.Target{Name: v.Address})
	return protocol.Closed{Closed: true}, err
}

func (v *visit) unsupported(context.Context, protocol.None) (protocol.None, error) {
	return protocol.None{}, protocol.Errorf(protocol.UnsupportedAction, "this runtime has no operations or tasks, as its descriptor says")
}
