package remote

import (
	"cmp"
	"context"
	"strconv"
	"sync"
	"time"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/harness"
)

// The kinds of harness.Event that only a Conn gives. It also gives bus.RuntimeEnded,
// and goes on: the agent outlasts its process.
const (
	// Lost says that the runtime is out of reach, and Back that it is reached again.
	Lost bus.OutputKind = "connection_lost"
	Back bus.OutputKind = "connection_back"
	// Gap says that some events are gone for good. A turn that was running has been ended for them.
	Gap bus.OutputKind = "events_lost"
)

// Conn is a hosted runtime that somebody else owns. Unlike other
// harness.Conns, its methods may be called from any goroutine.
type Conn struct {
	client  *Client
	options Options
	source  bus.Source
	joined  protocol.Snapshot
	feed    *harness.Feed
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	// The stream's goroutine owns these.
	cursor uint64
	inTurn bool

	// naming is held while an input is sent, whose echo can come before its id does.
	naming sync.Mutex
	inputs map[string]string // our ids, by the runtime's

	mu      sync.Mutex
	pending map[int64]protocol.Request
}

var _ harness.Conn = (*Conn)(nil)

// Session implements harness.Conn. It has no process, as it owns none.
func (c *Conn) Session() bus.Session {
	return bus.Session{Harness: c.source.Harness, ID: c.source.SessionID, Cwd: c.source.Workspace, Model: c.joined.Descriptor.Model}
}

// Capabilities implements harness.Conn.
func (c *Conn) Capabilities() bus.Capabilities {
	d := c.joined.Descriptor
	return bus.Capabilities{
		Attach: true, Stream: true, Input: d.Actions.Submit, Interrupt: d.Actions.Interrupt, Steer: d.Actions.Steer,
		Respond: d.Actions.Respond, Images: d.Actions.Submit && d.Extensions.Supercode.Images,
	}
}

// Snapshot is the runtime as it was joined. Events carries on where its History ends.
func (c *Conn) Snapshot() protocol.Snapshot { return c.joined }

// Events implements harness.Conn. It is closed by Close, when the token dies, or when the daemon stays away.
func (c *Conn) Events() <-chan harness.Event { return c.feed.Events() }

// Err implements harness.Conn.
func (c *Conn) Err() error { return c.feed.Err() }

// Submit implements harness.Conn. It may be called during a turn that cannot be
// steered: the outcome is then bus.OutcomeWaiting, and the input gets the next turn.
func (c *Conn) Submit(ctx context.Context, in harness.Input) (bus.Outcome, error) {
	prompt := protocol.Prompt{Prompt: in.Text}
	for _, image := range in.Images {
		data, err := harness.ReadImage(image)
		if err != nil {
			return "", err
		}
		prompt.ImageURLs = append(prompt.ImageURLs, harness.DataURL(image.MediaType, data))
	}
	c.naming.Lock()
	defer c.naming.Unlock()
	if !in.SteerOnly {
		accepted, err := Call(ctx, c.client, protocol.SendInput, prompt)
		if err != nil {
			return "", err
		}
		c.inputs[accepted.InputID] = cmp.Or(in.ID, accepted.InputID)
		return cmp.Or(bus.Outcome(accepted.Outcome), bus.Started), nil
	}
	queued, err := Call(ctx, c.client, protocol.Steer, prompt)
	if NameOf(err) == protocol.InvalidArgument && bus.CheckBody(in.Text) == nil && len(in.Images) == 0 {
		return "", harness.ErrIdle // nothing else can be wrong with it
	}
	if err != nil {
		return "", err
	}
	c.inputs[queued.InputID] = cmp.Or(in.ID, queued.InputID)
	return bus.Steered, nil
}

// Interrupt implements harness.Conn.
func (c *Conn) Interrupt(ctx context.Context) error {
	_, err := Call(ctx, c.client, protocol.Interrupt, protocol.InterruptParams{})
	return err
}

// Respond implements harness.Conn. A question takes bus.Allow and its answer, or bus.Deny.
func (c *Conn) Respond(ctx context.Context, id string, decision bus.Decision, text string) error {
	number, _ := strconv.ParseInt(id, 10, 64) // no request has the id of one that is no number
	request, err := c.answerable(number)
	if err != nil {
		return err
	}
	response := protocol.Response{Kind: request.Kind, RequestID: number}
	switch {
	case request.Kind == protocol.Approval && (decision == bus.Deny || text == ""):
		response.Decision, response.Reason = string(decision), text
	case request.Kind == protocol.Approval:
		return bus.Errorf(bus.Invalid, "request %s is an approval, which takes no answer; allow or deny it", id)
	case decision == bus.Deny:
		response.Action, response.Reason = protocol.Decline, text
	case decision != bus.Allow || text == "":
		return bus.Errorf(bus.Invalid, "request %s is a question; answer it, or deny it", id)
	default:
		response.Action = protocol.Accept
		response.Content, _ = bus.Encode(text) // a string always encodes
	}
	return c.Answer(ctx, response)
}

// Answer is Respond in the protocol's own terms. A refused answer leaves the request pending.
func (c *Conn) Answer(ctx context.Context, response protocol.Response) error {
	request, err := c.answerable(response.RequestID)
	if err != nil {
		return err
	}
	if response.Kind != request.Kind {
		return bus.Errorf(bus.Invalid, "request %d is of the kind %s, so it takes no %s response", request.ID, request.Kind, response.Kind)
	}
	if _, err := Call(ctx, c.client, protocol.Respond, protocol.RespondParams{Response: response}); err != nil {
		return err
	}
	c.forget(request.ID)
	return nil
}

func (c *Conn) answerable(id int64) (protocol.Request, error) {
	if !c.Capabilities().Respond {
		return protocol.Request{}, bus.Errorf(bus.Unsupported, "this runtime does not let this client answer requests")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	request, pending := c.pending[id]
	if !pending {
		return request, bus.Errorf(bus.NotFound, "request %d is not pending; somebody may have answered it", id)
	}
	return request, nil
}

// Recall implements harness.Conn, as far back as one snapshot reaches.
func (c *Conn) Recall(ctx context.Context, _ int64, each func(text string)) error {
	snapshot, err := Call(ctx, c.client, protocol.Attach, protocol.AttachParams{Limit: new(protocol.MaxHistory)})
	for _, message := range snapshot.History {
		if message.Role == protocol.UserRole {
			each(message.Content)
		}
	}
	for _, event := range snapshot.Replay {
		if event.Kind == protocol.UserMessage {
			each(value(event.Payload.Text))
		}
	}
	return err
}

// Background implements harness.Conn. The runtime's commands do not depend on this connection.
func (c *Conn) Background(context.Context) bool { return false }

// AcquireControl takes the lease if it is free. Any action does that too, and it is kept until Close.
func (c *Conn) AcquireControl(ctx context.Context) (protocol.Lease, error) {
	return Call(ctx, c.client, protocol.AcquireControl, protocol.None{})
}

// TakeControl takes the lease from whoever has it.
func (c *Conn) TakeControl(ctx context.Context) (protocol.Lease, error) {
	return Call(ctx, c.client, protocol.TakeControl, protocol.None{})
}

// keepAlive beats so often that two may be lost within a lease, whose length each answer gives.
func (c *Conn) keepAlive() {
	if c.options.Observe {
		return
	}
	for pause := 9 * time.Second; ; {
		// A lease that ran out is claimed by the next action.
		if lease, _ := Call(c.ctx, c.client, protocol.Heartbeat, protocol.None{}); lease.TTLMs > 0 {
			pause = time.Duration(lease.TTLMs) * time.Millisecond * 3 / 10
		}
		select {
		case <-time.After(pause):
		case <-c.ctx.Done():
			return
		}
	}
}

// Close detaches. The runtime goes on.
func (c *Conn) Close() error {
	c.cancel()
	c.running.Wait()
	defer c.client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_, err := Call(ctx, c.client, protocol.Detach, protocol.None{})
	if name := NameOf(err); name == protocol.Transport || name == protocol.Unauthenticated {
		return nil // no lease outlasts its daemon or its token
	}
	return err
}
