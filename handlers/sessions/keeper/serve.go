package keeper

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"sync"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
)

var errOlder = bus.Errorf(bus.Unsupported, "its keeper is of an older release, which cannot do this; it is replaced once the agent is idle")

// caller is one connection to the keeper: the daemon's, or that of a command which asks whether it is busy.
type caller struct {
	keeper *keeper
	socket net.Conn
	peer   *jsonrpc.Peer
	// connected ends with the connection.
	connected context.Context

	mu    sync.Mutex
	calls map[int64]context.CancelFunc // by their numbers
}

// serve answers a connection until it ends.
func (k *keeper) serve(socket net.Conn) {
	connected, disconnect := context.WithCancel(k.ctx)
	c := &caller{keeper: k, socket: socket, connected: connected, calls: map[int64]context.CancelFunc{}}
	c.peer = newPeer(socket, c.handle)
	receive(socket, c.peer)
	disconnect()
}

func (c *caller) handle(r jsonrpc.Request) {
	switch r.Method {
	case acknowledgeNotice:
		if c.keeper.claims.heldBy(c.socket) {
			c.keeper.spool.acknowledge(harness.Parse[int64](r.Params))
		}
	case cancelNotice:
		c.cancel(harness.Parse[int64](r.Params))
	case string(startMethod):
		answer(c, r, startMethod, c.start)
	case string(claimMethod):
		answer(c, r, claimMethod, c.claim)
	case string(statusMethod):
		answer(c, r, statusMethod, func(ctx context.Context, _ bus.None) (state, error) { return onKeeper(ctx, c.keeper, c.keeper.state) })
	case string(readMethod):
		answer(c, r, readMethod, func(_ context.Context, cursor int64) (chunk, error) { return c.keeper.spool.read(c.connected, cursor) })
	case string(submitMethod):
		answer(c, r, submitMethod, onAdapter(c, c.keeper.submit))
	case string(interruptMethod):
		answer(c, r, interruptMethod, onAdapter(c, c.keeper.interrupt))
	case string(respondMethod):
		answer(c, r, respondMethod, onAdapter(c, c.keeper.respond))
	case string(recallMethod):
		answer(c, r, recallMethod, onAdapter(c, c.recall))
	case string(backgroundMethod):
		answer(c, r, backgroundMethod, onAdapter(c, c.keeper.background))
	case string(compactMethod):
		answer(c, r, compactMethod, onAdapter(c, c.keeper.compact))
	case string(terminalMethod):
		answer(c, r, terminalMethod, onAdapter(c, c.keeper.terminal))
	case string(closeMethod):
		answer(c, r, closeMethod, onAdapter(c, c.keeper.close))
	default:
		if r.ID != nil {
			_ = jsonrpc.Reply(c.peer, r.ID, reply[*bus.None]{Err: failureOf(errOlder)}) // the caller may have gone
		}
	}
}

// answer serves a call in a goroutine of its own. The call's context does not end with the connection.
func answer[Params, Result any](c *caller, r jsonrpc.Request, _ method[Params, Result], serve func(context.Context, Params) (Result, error)) {
	var q request[Params]
	err := json.Unmarshal(r.Params, &q)
	ctx, cancel := context.WithCancel(c.keeper.ctx)
	c.mu.Lock()
	c.calls[q.Number] = cancel
	c.mu.Unlock()
	go func() {
		defer c.cancel(q.Number)
		if q.Timeout > 0 {
			var stop context.CancelFunc
			ctx, stop = context.WithTimeout(ctx, q.Timeout)
			defer stop()
		}
		var result Result
		if err == nil {
			result, err = serve(ctx, q.Params)
		}
		// A keeper that quits says nothing: its daemon must take that for a death, and not for a refusal.
		if c.keeper.ctx.Err() == nil {
			_ = jsonrpc.Reply(c.peer, r.ID, reply[Result]{result, failureOf(err)}) // the caller may have gone
		}
	}()
}

func (c *caller) cancel(number int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.calls[number]; cancel != nil {
		cancel()
		delete(c.calls, number)
	}
}

// onKeeper runs task on the keeper's own goroutine.
func onKeeper[Result any](ctx context.Context, k *keeper, task func() (Result, error)) (result Result, err error) {
	done := make(chan struct{})
	select {
	case k.tasks <- func() {
		defer close(done)
		result, err = task()
	}:
		<-done
		return result, err
	case <-ctx.Done():
		return result, ctx.Err()
	}
}

// onAdapter makes a call on the keeper's own goroutine, unless another daemon has claimed the keeper by then.
func onAdapter[Params, Result any](c *caller, call func(context.Context, Params) (Result, error)) func(context.Context, Params) (Result, error) {
	return func(ctx context.Context, params Params) (Result, error) {
		return onKeeper(ctx, c.keeper, func() (none Result, _ error) {
			if c.keeper.conn == nil || !c.keeper.claims.heldBy(c.socket) {
				return none, errors.New("this connection has not claimed the keeper")
			}
			return call(ctx, params)
		})
	}
}

func (c *caller) start(ctx context.Context, order startOrder) (state, error) {
	c.takeClaim(order.Terms)
	return onKeeper(ctx, c.keeper, func() (state, error) {
		if c.keeper.conn != nil {
			return state{}, errors.New("the keeper has a harness already")
		}
		if err := c.keeper.start(ctx, order); err != nil {
			return state{}, err
		}
		return c.keeper.state()
	})
}

func (c *caller) claim(ctx context.Context, terms Terms) (state, error) {
	if terms.Version != bus.Version {
		slog.Info("a keeper is claimed by a daemon of another version", "agent", c.keeper.files.mailbox, "keeper", bus.Version, "daemon", terms.Version)
	}
	c.takeClaim(terms)
	return onKeeper(ctx, c.keeper, c.keeper.state)
}

func (c *caller) takeClaim(terms Terms) {
	daemon, _ := proc.Peer(c.socket) // one that is not found has ended
	c.keeper.claims.take(claim{Terms: terms, socket: c.socket, daemon: daemon, ended: c.connected.Done()})
}

func (c *caller) recall(ctx context.Context, offset int64) (bus.None, error) {
	return bus.None{}, c.keeper.conn.Recall(ctx, offset, func(text string) {
		_ = jsonrpc.Notify(c.peer, recalledNotice, text) // if this fails, so does the reply
	})
}
