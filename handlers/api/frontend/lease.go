package frontend

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	protocol "supercode/bus/wire/frontend"
)

const leaseTTL = 30 * time.Second

// lease is the control of one runtime. It needs no timer: whoever asks finds it expired.
type lease struct {
	mu      sync.Mutex
	holder  string // the last one, even after expires
	expires time.Time
	acting  int // the holder's actions under way, which keep others out
	clients map[string]*presence
	swept   time.Time
}

// presence is a client that has called lately, or has a stream open.
type presence struct {
	seen    time.Time
	streams int
}

func newLease() *lease {
	return &lease{clients: map[string]*presence{}}
}

// see notes a client's call. It gives nil for a client with no id.
func (l *lease) see(client string) *presence {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.swept) > leaseTTL {
		l.sweep()
	}
	if client == "" {
		return nil
	}
	if l.clients[client] == nil {
		l.clients[client] = &presence{}
	}
	l.clients[client].seen = time.Now()
	return l.clients[client]
}

func (l *lease) sweep() {
	l.swept = time.Now()
	maps.DeleteFunc(l.clients, func(_ string, p *presence) bool { return p.streams == 0 && time.Since(p.seen) >= leaseTTL })
}

// watch lists a client among the observers for as long as its stream is open.
// When its last stream ends it has disconnected, and that frees its lease.
func (l *lease) watch(client string) (leave func()) {
	p := l.see(client)
	if p == nil {
		return func() {}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	p.streams++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		p.streams--
		// After a detach, the id may be a new client's.
		if p.streams == 0 && l.clients[client] == p && l.holder == client {
			l.holder = ""
		}
	}
}

func (l *lease) held() bool { return l.holder != "" && (l.acting > 0 || time.Now().Before(l.expires)) }

// admits says why a client cannot have the lease, or have it without force.
func (l *lease) admits(client string, force bool) error {
	if client == "" {
		return protocol.Errorf(protocol.InvalidArgument, "control needs a client id; send one in the %s header", strings.ToLower(protocol.ClientHeader))
	}
	if force || !l.held() || l.holder == client {
		return nil
	}
	err := protocol.Errorf(protocol.ControllerRequired, "%s controls this runtime; wait for it to detach, or call take_control", l.holder)
	err.Holder, err.ExpiresAtMs = l.holder, l.expires.UnixMilli()
	return err
}

// acquire gives a client the lease: if it is free or, with force, in any case.
func (l *lease) acquire(client string, force bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.admits(client, force); err != nil {
		return err
	}
	l.holder, l.expires = client, time.Now().Add(leaseTTL)
	return nil
}

// act runs an action under the lease, which it claims if that is free. Only success keeps or renews it.
func (l *lease) act(client string, action func() error) error {
	l.mu.Lock()
	if err := l.admits(client, false); err != nil {
		l.mu.Unlock()
		return err
	}
	if l.holder != client {
		l.holder, l.expires = client, time.Now()
	}
	l.acting++
	l.mu.Unlock()

	err := action()

	l.mu.Lock()
	defer l.mu.Unlock()
	l.acting--
	if err == nil && l.holder == client {
		l.expires = time.Now().Add(leaseTTL)
	}
	return err
}

// heartbeat renews the client's lease, if it has it. One that comes too late is told so, once.
func (l *lease) heartbeat(client string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case client == "" || l.holder != client:
	case l.held():
		l.expires = time.Now().Add(leaseTTL)
	default:
		l.holder = ""
		return protocol.Errorf(protocol.LeaseExpired, "the lease ran out before this heartbeat; call acquire_control")
	}
	return nil
}

func (l *lease) detach(client string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.clients, client)
	if l.holder == client {
		l.holder = ""
	}
}

func (l *lease) snapshot() protocol.Lease {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sweep()
	snapshot := protocol.Lease{Observers: []protocol.Observer{}, TTLMs: leaseTTL.Milliseconds()}
	if l.held() {
		snapshot.Controller = &protocol.Controller{ClientID: l.holder, ExpiresAtMs: l.expires.UnixMilli()}
	}
	for _, client := range slices.Sorted(maps.Keys(l.clients)) {
		snapshot.Observers = append(snapshot.Observers, protocol.Observer{ClientID: client, LastSeenMs: l.clients[client].seen.UnixMilli()})
	}
	return snapshot
}
