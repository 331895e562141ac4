package link

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/embedded/leaf"
	"supercode/bus/service"
	"supercode/projections"
)

const (
	// grace is how long after its start a daemon expects a machine, so that mail waits for the link and does not report it down.
	grace = 4 * leaf.Redial
	// rerecord is the pause after the writer could not log a change.
	rerecord = 3 * time.Second
	// recordLimit bounds the wait for a writer that has ended.
	recordLimit = 10 * time.Second
)

// network is a running hub or leaf, with a peer for each other machine.
type network struct {
	store     *projections.Store
	client    *client.Client
	keyring   *keyring
	node      *leaf.Node
	self, hub string
	started   time.Time

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	// welcomed is ready once a leaf's hub counts it as up, and troubled whenever the node has changed.
	welcomed, troubled chan struct{}

	// peers and roster are replaced, never changed, so that cues and frames need no lock.
	peers  atomic.Pointer[map[string]*peer]
	roster atomic.Pointer[[]rosterEntry]

	mu sync.Mutex // orders reconcile, and guards the rest
	// greeted has, on a hub, the connection on which each machine last answered.
	greeted map[string]uint64
	// told is, on a leaf, the hub's last roster, and toldOn the connection that brought it.
	told   []rosterEntry
	toldOn uint64
}

// start takes over node, and makes it the Linker's network.
func (l *Linker) start(node *leaf.Node, self, hub string) (*network, error) {
	n := &network{
		store: l.store, client: l.client, keyring: l.keyring, node: node, self: self, hub: hub, started: time.Now(),
		welcomed: make(chan struct{}, 1), troubled: make(chan struct{}, 1), greeted: map[string]uint64{},
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.peers.Store(&map[string]*peer{})
	n.roster.Store(&[]rosterEntry{})
	_, err := n.reconcile()
	if err == nil {
		err = node.Receive(n.hear)
	}
	if err != nil {
		n.close()
		return nil, err
	}
	l.network.Store(n)
	n.running.Go(n.watch)
	return n, nil
}

func (n *network) isHub() bool { return n.self == n.hub }

func (n *network) close() {
	n.mu.Lock()
	n.cancel()
	n.mu.Unlock()
	n.running.Wait()
	n.node.Close()
}

// cue makes every peer look at what it is owed, and at presence too if that may have changed.
func (n *network) cue(presence bool) {
	for _, p := range *n.peers.Load() {
		if presence {
			p.unseen.Store(true)
		}
		service.Signal(p.cued)
	}
}

// hear passes a frame to its sender's peer. What is dropped here is sent again.
func (n *network) hear(from string, data []byte) {
	var f frame
	if p := (*n.peers.Load())[from]; p != nil && utf8.Valid(data) && json.Unmarshal(data, &f) == nil {
		p.take(f)
	}
}

func (n *network) watch() {
	again := time.After(0)
	overdue := time.After(grace)
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-n.node.Changed():
		case <-overdue:
		case <-again:
		}
		if _, err := n.reconcile(); err != nil && n.ctx.Err() == nil {
			slog.Warn("the links' state was not recorded", "error", err)
			again = time.After(rerecord)
		}
		service.Signal(n.troubled)
	}
}

// reconcile logs the links as they are now, and gives each a peer.
func (n *network) reconcile() (bus.Unlinked, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.reconcileLocked()
}

// expel ends the link of a machine that is no longer a member. It holds the lock, so that it is the one to learn what failed.
func (n *network) expel(machine string) (bus.Unlinked, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.node.Expel(machine)
	return n.reconcileLocked()
}

func (n *network) reconcileLocked() (ended bus.Unlinked, err error) {
	entries, err := n.entries()
	if err != nil || n.ctx.Err() != nil {
		return ended, err
	}
	var links []bus.Link
	for _, s := range entries {
		if s.Machine != n.self && s.ID != "" {
			links = append(links, s.Link)
		}
	}
	// A write that has begun is waited for, so that none lands after the network has closed.
	ctx, cancel := context.WithTimeout(context.Background(), recordLimit)
	defer cancel()
	if ended, err = client.Call(ctx, n.client, bus.RecordLinks, links); err != nil {
		return ended, err
	}
	if n.isHub() {
		n.announce(entries)
	}
	was, peers := *n.peers.Load(), map[string]*peer{}
	for _, s := range entries {
		if s.Machine == n.self {
			continue
		}
		p := was[s.Machine]
		if p == nil || p.id != s.ID && s.Machine != n.hub {
			p = n.newPeer(s.Link)
		}
		p.connect(s.Connection)
		peers[s.Machine] = p
	}
	n.peers.Store(&peers)
	for machine, p := range was {
		if peers[machine] != p {
			p.cancel()
		}
	}
	return ended, nil
}
