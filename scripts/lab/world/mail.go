package world

import (
	"encoding/json"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
)

// Told waits for the step of a turn that brings text to the model.
func (w *World) Told(t T, text string) model.Request {
	t.Helper()
	return w.request(t, text, model.Told(text))
}

// Shown waits for the first step of a turn that has text anywhere in its conversation.
func (w *World) Shown(t T, text string) model.Request {
	t.Helper()
	return w.request(t, text, func(r model.Request) bool { return !r.Side && r.Has(text) })
}

func (w *World) request(t T, text string, match func(model.Request) bool) model.Request {
	t.Helper()
	r, err := w.Model.Wait(Context(t), match)
	if err != nil {
		t.Fatalf("the model was never told %q: %v", text, err)
	}
	return r
}

// NeverTold fails the test if any request so far has text in it.
func (w *World) NeverTold(t T, text string) {
	t.Helper()
	if i := slices.IndexFunc(w.Model.Requests(), func(r model.Request) bool { return r.Has(text) }); i >= 0 {
		t.Fatalf("request %d told the model %q", i, text)
	}
}

// Ask runs `message ask` without waiting for the answer, and gives the question's id.
func (w *World) Ask(t T, args ...string) string {
	t.Helper()
	result := w.Run(append([]string{"message", "ask", "--no-wait", "--json"}, args...)...)
	id := must.Get(Decode[bus.Progress](result))(t).ID
	if id == "" {
		t.Fatalf("the question has no id: %s", result)
	}
	return id
}

// Reaches waits until a message is in that state.
func (w *World) Reaches(t T, id string, state bus.State) bus.Report {
	t.Helper()
	return MustUntil(t, w, bus.ShowMessage, bus.Lookup{ID: id}, func(r bus.Report) bool { return r.State == state })
}

// Entered waits until the daemon has seen a message in its recipient's conversation, which no receipt tells.
// A harness may call its model before it saves the conversation, and a kill in between loses the message from there.
func (w *World) Entered(t T, id string) {
	t.Helper()
	ctx := Context(t)
	log, conn, err := w.EventLog(ctx)
	defer conn.Close()
	must.Pass(t, err)
	events := must.Get(must.Get(log.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{}))(t).Messages())(t)
	defer events.Stop()
	entered := func(a bus.Attempt) bool { return a.State == bus.AttemptEntered && slices.Contains(a.Deliveries, id) }
	for {
		var event bus.Event
		must.Pass(t, json.Unmarshal(must.Get(events.Next(jetstream.NextContext(ctx)))(t).Data(), &event))
		if event.Delivery != nil && slices.ContainsFunc(event.Delivery.Attempts, entered) ||
			event.Type == bus.MailEvent(bus.Delivered) && event.Receipt.ID == id {
			return
		}
	}
}

// Peer waits until the name is known and its row in `who` is good.
func (w *World) Peer(t T, name string, good func(bus.Peer) bool) bus.Peer {
	t.Helper()
	return MustUntil(t, w, bus.FindPeer, bus.Target{Name: name}, good)
}

// Becomes waits until an agent or a session is in that state.
func (w *World) Becomes(t T, name string, state bus.Activity) bus.Peer {
	t.Helper()
	return w.Peer(t, name, func(p bus.Peer) bool { return p.State == state })
}

// Rests waits until an agent or a session has dealt with all its mail.
func (w *World) Rests(t T, name string) bus.Peer {
	t.Helper()
	return w.Peer(t, name, func(p bus.Peer) bool { return p.State == bus.SessionIdle && p.Unread == 0 })
}
