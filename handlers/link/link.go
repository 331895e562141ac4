// Package link carries mail, receipts and presence between machines. NATS gives
// it connections that deliver at most once; it sends what the projections say is
// owed until the other machine has stored it.
package link

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/bus/sys/home"
	"supercode/projections"
)

// relisten is the pause before a hub tries again for an address that it could not have.
const relisten = 5 * time.Second

// Linker owns this machine's links. With none, it runs no server.
type Linker struct {
	store   *projections.Store
	client  *client.Client
	keyring *keyring

	// mu lets one of the owner's commands run at a time.
	mu sync.Mutex
	// life ends when the daemon stops, and with it a command that waits for a hub.
	life    context.Context
	stop    context.CancelFunc
	network atomic.Pointer[network]
	// fault is why there is no network, although the settings ask for one.
	fault atomic.Pointer[error]
	// faulted is ready after each such failure.
	faulted chan struct{}
}

// New gives a Linker, and adds its routes to mux.
func New(mux *service.Mux, dir home.Dir, logID string, store *projections.Store, c *client.Client, cues *service.Cues) (*Linker, error) {
	keys, err := openKeyring(dir, logID)
	if err != nil {
		return nil, err
	}
	l := &Linker{store: store, client: c, keyring: keys, faulted: make(chan struct{}, 1)}
	l.life, l.stop = context.WithCancel(context.Background())
	cues.Listen(func(kind bus.EventType, _ string) {
		if n := l.network.Load(); n != nil {
			n.cue(kind.Family() != "mail" && kind != bus.LinkAcked && kind != bus.PeerSeen)
		}
	})
	serve(l, mux, bus.ListenForLinks, l.listen)
	serve(l, mux, bus.InviteMachine, l.invite)
	serve(l, mux, bus.JoinHub, l.join)
	serve(l, mux, bus.RevokeMachine, l.revoke)
	serve(l, mux, bus.LeaveLinks, l.leave)
	service.Handle(mux, bus.ListLinks, l.list)
	return l, nil
}

func serve[Request, Reply any](l *Linker, mux *service.Mux, route bus.Route[Request, Reply], act func(context.Context, Request) (Reply, error)) {
	service.Handle(mux, route, func(_ context.Context, _ bus.Caller, request Request) (none Reply, _ error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.life.Err() != nil {
			return none, bus.Errorf(bus.Failed, "the daemon is stopping; run this again")
		}
		return act(l.life, request)
	})
}

// Prepare takes up the saved links, so that no client sees the state in which the last daemon left them.
func (l *Linker) Prepare(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.life.Err() != nil {
		return nil
	}
	if err := l.resume(); err != nil {
		slog.Warn("the links are down", "error", err)
	}
	// A full disk must not stop the start. A network records the state again when it can.
	if _, err := l.record(ctx); err != nil {
		slog.Warn("the links' state was not recorded", "error", err)
	}
	return nil
}

// Run keeps the links until ctx ends.
func (l *Linker) Run(ctx context.Context) error {
	for service.Sleep(ctx, l.faulted, 0) && service.Sleep(ctx, nil, relisten) {
		l.mu.Lock()
		_ = l.resume() // kept in fault
		l.mu.Unlock()
	}
	l.stop()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.halt()
	return nil
}

// resume starts the network that the settings describe, unless it runs.
func (l *Linker) resume() (err error) {
	s := l.keyring.get()
	switch {
	case l.network.Load() != nil:
	case s.Hub != nil:
		_, err = l.startHub(*s.Hub)
	case s.Joined != nil:
		_, err = l.startLeaf(*s.Joined, s.Instance)
	}
	l.fault.Store(nil)
	if err != nil {
		l.fault.Store(&err)
		service.Signal(l.faulted)
	}
	return err
}

func (l *Linker) halt() {
	if n := l.network.Swap(nil); n != nil {
		n.close()
	}
}

// record brings the log up to date with the links.
func (l *Linker) record(ctx context.Context) (bus.Unlinked, error) {
	if n := l.network.Load(); n != nil {
		return n.reconcile()
	}
	links, err := knownLinks(l.store, bus.Down)
	if s := l.keyring.get(); s.Hub == nil && s.Joined == nil {
		links = nil
	}
	if err != nil {
		return bus.Unlinked{}, err
	}
	return client.Call(ctx, l.client, bus.RecordLinks, links)
}

// knownLinks gives the machines in the log, with those that have joined in that state.
func knownLinks(store *projections.Store, state bus.Reach) ([]bus.Link, error) {
	return projections.Query(store, func(v *projections.View) (links []bus.Link, _ error) {
		for _, link := range v.Links() {
			if link.State != bus.Invited {
				link.State = state
			}
			links = append(links, link.Link)
		}
		return links, nil
	})
}

func (l *Linker) list(context.Context, bus.Caller, bus.None) ([]bus.LinkStatus, error) {
	reason := ""
	if fault := l.fault.Load(); fault != nil {
		reason = (*fault).Error()
	} else if n := l.network.Load(); n != nil && !n.isHub() {
		reason = n.node.Trouble().Reason
	}
	return projections.Query(l.store, func(v *projections.View) ([]bus.LinkStatus, error) {
		rows := []bus.LinkStatus{}
		for _, link := range v.Links() {
			row := v.Status(link)
			if row.State == bus.Down {
				row.Reason = reason
			}
			rows = append(rows, row)
		}
		return rows, nil
	})
}

func (l *Linker) machine() (string, error) {
	return projections.Look(l.store, func(v *projections.View) string { return v.Machine().Name })
}
