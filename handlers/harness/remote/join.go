package remote

import (
	"cmp"
	"context"
	"path/filepath"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/harness"
)

// Options say how a runtime is joined.
type Options struct {
	// ClientID names this frontend to the others. If it is empty, one is made.
	ClientID string
	// Observe gives up every permission but that of watching.
	Observe bool
	// History is how many messages Conn.History holds at most.
	History int
	// Joined, if set, is given the first snapshot, and Tap then each event as it came, the replayed ones included.
	Joined func(protocol.Snapshot)
	Tap    func(protocol.Event)
}

// Join attaches to the runtime of a receipt, which must be that of the session
// wanted. It starts nothing. ctx bounds only the joining.
func Join(ctx context.Context, receipt bus.Endpoint, wanted bus.Source, options Options) (*Conn, error) {
	if err := checkReceipt(receipt.Source, wanted); err != nil {
		return nil, err
	}
	options.ClientID = cmp.Or(options.ClientID, "client-"+bus.RandomHex(4))
	permissions := []protocol.Permission{protocol.Observe, protocol.Interact, protocol.Approve}
	if options.Observe {
		permissions = permissions[:1]
	}
	client, err := NewClient(receipt.BaseURL, receipt.Token, options.ClientID, permissions...)
	if err != nil {
		return nil, err
	}
	c := &Conn{client: client, options: options, source: receipt.Source, pending: map[int64]protocol.Request{}, inputs: map[string]string{}}
	c.ctx, c.cancel = context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, c.cancel)
	stream, snapshot, err := c.attach()
	if !stop() {
		err = ctx.Err()
	}
	if err == nil {
		err = checkDescriptor(snapshot.Descriptor, receipt)
	}
	if err != nil {
		c.cancel() // which ends the stream
		client.Close()
		return nil, err
	}
	c.feed, c.joined = harness.NewFeed(), snapshot
	if options.Joined != nil {
		options.Joined(snapshot)
	}
	c.restore(snapshot)
	c.running.Go(func() { c.feed.Finish(c.follow(stream)) })
	c.running.Go(c.keepAlive)
	return c, nil
}

func checkReceipt(source, wanted bus.Source) error {
	if source.SessionID == "" || source.Harness != wanted.Harness || source.SessionID != wanted.SessionID {
		return bus.Errorf(bus.Invalid, "the receipt is for %s session %q, not %s session %q", source.Harness, source.SessionID, wanted.Harness, wanted.SessionID)
	}
	if source.Workspace == "" || wanted.Workspace == "" || canonical(source.Workspace) != canonical(wanted.Workspace) {
		return bus.Errorf(bus.Invalid, "the receipt is for the workspace %q, not %q", source.Workspace, wanted.Workspace)
	}
	return nil
}

// canonical resolves links before "..", as the system does. A path that has gone is compared as it is spelled.
func canonical(path string) string {
	if !filepath.IsAbs(path) {
		here, _ := filepath.Abs(".")
		path = here + string(filepath.Separator) + path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}

func checkDescriptor(d protocol.Descriptor, receipt bus.Endpoint) error {
	if d.SessionID == receipt.SessionID && d.SessionID == receipt.Source.SessionID && d.SourceHarness == receipt.Source.Harness {
		return nil
	}
	return bus.Errorf(bus.Invalid, "the runtime at %s is %s session %q, but the receipt says %s session %q; ask for its receipt again",
		receipt.BaseURL, d.SourceHarness, d.SessionID, receipt.Source.Harness, receipt.SessionID)
}

// attach opens the stream first, so that nothing falls between it and the snapshot.
func (c *Conn) attach() (*Stream, protocol.Snapshot, error) {
	stream, err := c.client.Events(c.ctx, nil)
	if err != nil {
		return nil, protocol.Snapshot{}, err
	}
	snapshot, err := Call(c.ctx, c.client, protocol.Attach, protocol.AttachParams{Limit: &c.options.History})
	if err != nil {
		stream.Close()
		return nil, snapshot, err
	}
	return stream, snapshot, nil
}
