package hosted

import (
	"context"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/embedded"
	"supercode/bus/service"
	"supercode/bus/sys/home"
	"supercode/projections"
	"supercode/scripts/lab/must"
)

func TestADeletedAgentKeepsNoGoroutine(t *testing.T) {
	dir := home.Dir(t.TempDir())
	server := must.Get(embedded.Start(embedded.Options{Home: dir}))(t)
	defer server.Close()
	conn := must.Get(server.Connect("test"))(t)
	mux := service.NewMux(conn, nil)
	defer mux.Close()
	service.Handle(mux, bus.RecordDelete, func(context.Context, bus.Caller, bus.Target) (bus.Identity, error) { return bus.Identity{}, nil })

	service.Handle(mux, bus.RecordObservations, func(context.Context, bus.Caller, bus.Observations) (bus.Observed, error) { return bus.Observed{}, nil })
	store := must.Get(projections.Open(dir.Projections(), projections.Origin{}))(t)
	defer store.Close()
	tx := store.Begin()
	defer tx.Close()
	must.Pass(t, tx.Apply(1, bus.Event{Type: bus.AgentCreated, Mailbox: "worker", Agent: &bus.Agent{ID: "worker", Name: "worker", Harness: "pi"}}))
	must.Pass(t, tx.Commit())

	h := New(Options{Home: dir, Store: store, Client: client.New(conn)})
	r := h.runtime("worker")
	must.Get(h.serveDelete(t.Context(), bus.Caller{}, bus.Target{Name: "worker"}))(t)

	ended := make(chan struct{})
	go func() {
		h.life.running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(time.Minute):
		t.Fatal("its goroutine still runs")
	}
	if len(h.runtimes) > 0 {
		t.Error("the host still knows it")
	}
	if _, err := within(t.Context(), r, func() (bus.None, error) { return bus.None{}, nil }); bus.CodeOf(err) != bus.NotFound {
		t.Errorf("a task that came too late gave %v", err)
	}
}
