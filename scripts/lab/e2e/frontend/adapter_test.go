package frontend_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/harness"
	"supercode/handlers/harness/remote"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func (s *stage) join(t *testing.T, options remote.Options) *remote.Conn {
	t.Helper()
	conn := must.Get(remote.Join(world.Context(t), s.receipt, s.receipt.Source, options))(t)
	t.Cleanup(func() {
		must.Pass(t, conn.Close())
		for range conn.Events() {
		}
	})
	return conn
}

func await(t *testing.T, conn *remote.Conn, kind bus.OutputKind) harness.Event {
	t.Helper()
	for ctx := world.Context(t); ; {
		select {
		case event, open := <-conn.Events():
			if !open {
				t.Fatalf("the connection ended before %s: %v", kind, conn.Err())
			}
			if event.Kind == kind {
				return event
			}
		case <-ctx.Done():
			t.Fatalf("no %s came", kind)
		}
	}
}

func (s *stage) adapterReceipts(t *testing.T) {
	link := s.Dir + "/link"
	must.Pass(t, os.Symlink(s.Workspace, link))
	for name, c := range map[string]struct {
		change func(receipt *bus.Endpoint, wanted *bus.Source)
		want   string
	}{
		"the workspace by a link": {func(_ *bus.Endpoint, w *bus.Source) { w.Workspace = link + "/../work/" }, ""},
		"another workspace":       {func(_ *bus.Endpoint, w *bus.Source) { w.Workspace = s.Home }, "for the workspace"},
		"another session":         {func(_ *bus.Endpoint, w *bus.Source) { w.SessionID = "other" }, "the receipt is for"},
		"another harness":         {func(_ *bus.Endpoint, w *bus.Source) { w.Harness = "codex" }, "the receipt is for"},
		"a false session":         {func(r *bus.Endpoint, _ *bus.Source) { r.SessionID = "other" }, "but the receipt says"},
		"a false source":          {func(r *bus.Endpoint, w *bus.Source) { r.Source.SessionID, w.SessionID = "other", "other" }, "but the receipt says"},
		"a false harness":         {func(r *bus.Endpoint, w *bus.Source) { r.Source.Harness, w.Harness = "pi", "pi" }, "but the receipt says"},
		"a wrong token":           {func(r *bus.Endpoint, _ *bus.Source) { r.Token = "0" }, "does not open"},
		"no base URL":             {func(r *bus.Endpoint, _ *bus.Source) { r.BaseURL = "" }, "not a base URL"},
	} {
		receipt, wanted := s.receipt, s.receipt.Source
		c.change(&receipt, &wanted)
		conn, err := remote.Join(world.Context(t), receipt, wanted, remote.Options{})
		if err == nil {
			err = conn.Close()
		}
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func (s *stage) adapter(t *testing.T) {
	ctx := world.Context(t)
	pid := func() int { return world.MustJSON[[]bus.Peer](t, s.World, "agent", "list")[0].PID }
	before := pid()
	first := s.join(t, remote.Options{ClientID: "first"})
	if can := first.Capabilities(); can.Start || can.Resume || !can.Attach || !can.Steer || !can.Respond {
		t.Errorf("it can %+v", can)
	}
	if _, err := first.Submit(ctx, harness.Input{Text: "steer nothing", SteerOnly: true}); !errors.Is(err, harness.ErrIdle) {
		t.Errorf("steering an idle runtime gave %v", err)
	}
	if outcome := must.Get(first.Submit(ctx, harness.Input{ID: "mine", Text: "do:guarded"}))(t); outcome != bus.Started {
		t.Errorf("the outcome is %s", outcome)
	}
	await(t, first, bus.TurnBegan)
	if taken := await(t, first, bus.InputTaken); taken.Input != "mine" {
		t.Errorf("the input came back as %q", taken.Input)
	}
	raised := await(t, first, bus.RequestRaised).Request

	late, observer := s.join(t, remote.Options{ClientID: "late"}), s.join(t, remote.Options{Observe: true})
	if request := await(t, late, bus.RequestRaised).Request; request.ID != raised.ID || request.Kind != bus.Permission {
		t.Fatalf("a late client sees %+v", request)
	}
	number := late.Snapshot().PendingRequests[0].ID
	for want, err := range map[string]error{
		"is not pending":  late.Respond(ctx, "12345", bus.Allow, ""),
		"takes no answer": late.Respond(ctx, raised.ID, bus.Allow, "Blue"),
		"of the kind":     late.Answer(ctx, protocol.Response{Kind: protocol.Elicitation, RequestID: number, Action: protocol.Accept}),
		"does not let":    observer.Respond(ctx, raised.ID, bus.Allow, ""),
		"first controls":  late.Respond(ctx, raised.ID, bus.Allow, ""),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	must.Pass(t, first.Close())
	must.Get(late.AcquireControl(ctx))(t)
	must.Pass(t, late.Respond(ctx, raised.ID, bus.Deny, "not on a Friday"))
	if err := late.Respond(ctx, raised.ID, bus.Deny, ""); bus.CodeOf(err) != bus.NotFound {
		t.Errorf("a second answer gave %v", err)
	}
	s.Told(t, "not on a Friday")
	await(t, observer, bus.RequestClosed)
	await(t, late, bus.TurnEnded)

	must.Get(late.Submit(ctx, harness.Input{Text: "do:pause"}))(t)
	await(t, late, bus.TextDelta)
	must.Pass(t, late.Interrupt(ctx))
	if end := await(t, late, bus.TurnEnded).End; end.Status != bus.TurnInterrupted {
		t.Errorf("the turn %s", end.Status)
	}
	var recalled string
	must.Pass(t, late.Recall(ctx, 0, func(text string) { recalled = text }))
	must.Pass(t, late.Close())
	if after := pid(); after != before || after == 0 || recalled != "do:pause" {
		t.Errorf("the runtime's pid went from %d to %d, and its last input is %q", before, after, recalled)
	}
}
