package keeper

import (
	"context"
	"errors"

	"supercode/bus"
	"supercode/handlers/harness"
)

// The calls on the adapter. Each runs on the keeper's own goroutine.

func (k *keeper) state() (state, error) {
	if k.conn == nil {
		return state{}, errors.New("the keeper has no harness")
	}
	s := state{Protocol: protocol, Version: bus.Version, Name: k.name, Session: k.conn.Session(), Capabilities: k.conn.Capabilities(), Busy: k.busy}
	s.Acknowledged, s.Last = k.spool.bounds()
	return s, nil
}

func (k *keeper) submit(ctx context.Context, in harness.Input) (bus.Outcome, error) {
	outcome, err := k.conn.Submit(ctx, in)
	if err == nil {
		k.record(harness.Event{Output: bus.Output{Kind: InputAccepted, Input: in.ID, Text: in.Text, Joins: outcome == bus.Steered}, Reason: in.Note})
	}
	return outcome, err
}

func (k *keeper) interrupt(ctx context.Context, _ bus.None) (bus.None, error) {
	return bus.None{}, k.conn.Interrupt(ctx)
}

func (k *keeper) respond(ctx context.Context, r response) (bus.None, error) {
	err := k.conn.Respond(ctx, r.ID, r.Decision, r.Text)
	if err == nil {
		k.record(harness.Event{Output: bus.Output{Kind: RequestAnswered}, Request: &harness.Request{ID: r.ID}})
	}
	return bus.None{}, err
}

func (k *keeper) background(ctx context.Context, _ bus.None) (bool, error) {
	return k.conn.Background(ctx), nil
}

func (k *keeper) compact(ctx context.Context, _ bus.None) (bus.None, error) {
	compactor, can := k.conn.(harness.Compactor)
	if !can {
		return bus.None{}, bus.Errorf(bus.Unsupported, "this harness cannot be told to compact its conversation")
	}
	return bus.None{}, compactor.Compact(ctx)
}

func (k *keeper) terminal(ctx context.Context, _ bus.None) ([]string, error) {
	shared, is := k.conn.(harness.SharedConn)
	if !is {
		return nil, bus.Errorf(bus.Unsupported, "this harness cannot be joined by a terminal UI")
	}
	return shared.Terminal(ctx)
}

func (k *keeper) close(context.Context, bus.None) (unfinished bus.Turn, _ error) {
	err := k.conn.Close()
	if metered, is := k.conn.(harness.Metered); is {
		unfinished = metered.Unfinished()
	}
	return unfinished, err
}
