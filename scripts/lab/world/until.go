package world

import (
	"context"

	"github.com/nats-io/nats.go"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
)

// Until asks the running daemon a query, again after each event, until the reply is good.
// With an error it gives the last reply. A refusal, such as an unknown name, only counts as not yet.
func Until[Query, Reply any](ctx context.Context, w *World, route bus.Route[Query, Reply], query Query, good func(Reply) bool) (reply Reply, err error) {
	c, err := client.Dial(w.State)
	if err != nil {
		return reply, err
	}
	defer c.Close()
	cued := make(chan struct{}, 1)
	if _, err := c.Conn().Subscribe(bus.EventPrefix+">", func(*nats.Msg) { service.Signal(cued) }); err != nil {
		return reply, err
	}
	for {
		reply, err = client.Call(ctx, c, route, query)
		if err == nil && good(reply) || bus.CodeOf(err) == bus.Failed {
			return reply, err
		}
		select {
		case <-cued:
		case <-ctx.Done():
			return reply, ctx.Err()
		}
	}
}

// MustUntil is Until that fails the test.
func MustUntil[Query, Reply any](t T, w *World, route bus.Route[Query, Reply], query Query, good func(Reply) bool) Reply {
	t.Helper()
	reply, err := Until(Context(t), w, route, query, good)
	if err != nil {
		t.Fatalf("%s in %s stayed at %+v: %v", route.Subject, w.Dir, reply, err)
	}
	return reply
}
