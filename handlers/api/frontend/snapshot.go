package frontend

import (
	"context"
	"encoding/json"
	"slices"

	"supercode/bus"
	"supercode/bus/client"
	protocol "supercode/bus/wire/frontend"
)

const (
	defaultHistory = 200
	// maxPart bounds the bytes of a history, and those of a replay from a client's cursor.
	maxPart = 32 << 20
	// longTurn is how many events of a running turn are replayed before its earlier steps count as history.
	longTurn = 4096
)

func (q *request) describe(ctx context.Context, _ protocol.None) (protocol.Descriptor, error) {
	past := q.past(ctx, q.server.Turns.Output.Last(q.agent.Mailbox), 1)
	return q.descriptor(ctx, past)
}

// descriptor reads the turn's state from the output, which the log of events trails by a moment.
func (q *request) descriptor(ctx context.Context, past *past) (protocol.Descriptor, error) {
	runtime, err := client.Call(ctx, q.server.Client, bus.DescribeRuntime, bus.Target{Name: q.agent.Address})
	can, acts := runtime.Capabilities, q.may(protocol.Interact)
	d := protocol.Descriptor{
		SchemaVersion: 2, SessionID: runtime.SessionID, SourceHarness: runtime.Harness, Model: runtime.Model,
		ActiveModules: []string{}, Commands: []json.RawMessage{}, Operations: []json.RawMessage{},
		TurnState: protocol.TurnIdle, ConnectionState: protocol.Connected,
		Actions: protocol.Actions{
			Submit: can.Input && acts, Interrupt: can.Interrupt && acts, Steer: can.Steer && acts,
			Respond: can.Respond && q.may(protocol.Approve), Detach: true, Close: q.may(protocol.Terminate),
		},
		Display: protocol.Display{EventKinds: displayedKinds()},
		Extensions: protocol.Extensions{
			// Input that cannot steer a turn waits for the next, so a client need never hold any back.
			SessionInput: protocol.SessionInput{Joins: true},
			Supercode: protocol.Details{
				Agent: runtime.Name, Images: can.Images, TurnID: past.openTurn(), Stopped: runtime.State == bus.SessionStopped,
			},
		},
	}
	if q.server.stopping() {
		d.ConnectionState, d.Actions = protocol.ShuttingDown, protocol.Actions{Detach: true}
	}
	if d.Extensions.Supercode.TurnID != "" {
		d.TurnState = protocol.TurnBusy
	}
	if err == nil {
		err = past.err
	}
	return d, err
}

func (q *request) attach(ctx context.Context, params protocol.AttachParams) (s protocol.Snapshot, err error) {
	limit := defaultHistory
	if params.Limit != nil {
		limit = *params.Limit
	}
	if limit < 0 || limit > protocol.MaxHistory {
		return s, protocol.Errorf(protocol.InvalidArgument, "the limit is from 0 to %d messages, not %d", protocol.MaxHistory, limit)
	}
	s.SnapshotCursor = q.server.Turns.Output.Last(q.agent.Mailbox)
	past := q.past(ctx, s.SnapshotCursor, outputsPerMessage*limit)
	s.Descriptor, err = q.descriptor(ctx, past)
	if err != nil {
		return s, err
	}
	s.PendingRequests, err = q.pending(past, s.SnapshotCursor)
	if err != nil {
		return s, err
	}
	replayed := 0
	if params.AfterSequence == 0 {
		replayed = past.unfinished(s.SnapshotCursor)
	} else if replayed, err = past.since(params.AfterSequence, s.SnapshotCursor); err != nil {
		return s, err
	}
	s.HistoryCursor, s.Replay = s.SnapshotCursor-uint64(replayed), make([]protocol.Event, replayed)
	for i := range replayed {
		s.Replay[replayed-1-i] = eventOf(*past.at(i))
	}
	s.History, s.HistoryTruncated = past.history(replayed, limit)
	return s, past.err
}

// pending gives the requests that were open at last. A request is logged before
// its output and closed there after it, so the log may have one too many.
func (q *request) pending(past *past, last uint64) ([]protocol.Request, error) {
	approvals, err := q.approvals()
	if out := past.at(0); out != nil && out.Seq == last {
		approvals = slices.DeleteFunc(approvals, func(a bus.Approval) bool {
			return a.Since.After(out.At) || out.Kind == bus.RequestClosed && out.Approval.ID == a.ID
		})
	}
	requests := make([]protocol.Request, len(approvals))
	for i, approval := range approvals {
		requests[i] = requestOf(approval)
	}
	return requests, err
}
