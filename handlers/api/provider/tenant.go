package provider

import (
	"context"
	"sync"
	"time"

	"supercode/bus"
	"supercode/projections"
)

// maxWaiting turns of one tenant may wait to begin.
const maxWaiting = 32

// tenant is what is under way for one tenant. Every way to an agent or a turn leads through it.
type tenant struct {
	door *Door
	name string
	// roster is held by whoever acts on the number of its agents.
	roster sync.Mutex

	turnsMu sync.Mutex
	live    map[string]*turn // by the tenant's id
	// newest is each agent's latest turn that has not ended.
	newest map[string]*turn
	early  earlyCancels
}

func (d *Door) tenant(name string) *tenant {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.tenants[name] == nil {
		d.tenants[name] = &tenant{door: d, name: name, live: map[string]*turn{}, newest: map[string]*turn{}}
	}
	return d.tenants[name]
}

// find gives the turn of that id, live or ended, or nil.
func (t *tenant) find(id string) (*turn, error) {
	t.turnsMu.Lock()
	defer t.turnsMu.Unlock()
	return t.findLocked(id)
}

func (t *tenant) findLocked(id string) (*turn, error) {
	if live := t.live[id]; live != nil {
		return live, nil
	}
	record, err := t.recorded(id)
	if err != nil || record.ID == "" {
		return nil, err
	}
	found := newTurn(t, record)
	close(found.accepted)
	close(found.submitted)
	if record.End != nil {
		found.finish(*record.End)
		return found, nil
	}
	return found, t.launch(found, found.adopt)
}

func (t *tenant) recorded(id string) (bus.TenantTurn, error) {
	return projections.Query(t.door.Store, func(v *projections.View) (bus.TenantTurn, error) {
		record, _ := v.TenantTurn(t.name, id)
		return record, nil
	})
}

// begin starts a turn, unless there is one of that id already.
func (t *tenant) begin(id string, agent projections.Owned, m message) (*turn, error) {
	t.turnsMu.Lock()
	defer t.turnsMu.Unlock()
	if known, err := t.findLocked(id); err != nil || known != nil {
		return known, err
	}
	fresh := newTurn(t, bus.TenantTurn{Tenant: t.name, ID: id, Mailbox: agent.ID, Input: bus.NewInputID(), Digest: m.digest(), After: t.door.Turns.Last(agent.ID)})
	if t.early.has(id, time.Now()) {
		fresh.withdraw()
	} else if t.waiting() >= maxWaiting {
		return nil, faultf(rateLimited, "%d turns are waiting already; send this one again when one of them has begun, or cancel some", maxWaiting)
	}
	ahead := t.newest[agent.ID]
	t.newest[agent.ID] = fresh
	return fresh, t.launch(fresh, func() { fresh.run(agent, m, ahead) })
}

func (t *tenant) waiting() (n int) {
	for _, live := range t.live {
		if live.native.Load() == nil && !isClosed(live.over) {
			n++
		}
	}
	return n
}

// launch keeps a turn among the live ones while drive runs. The caller holds turnsMu.
func (t *tenant) launch(live *turn, drive func()) error {
	err := t.door.spawn(func() {
		drive()
		t.turnsMu.Lock()
		defer t.turnsMu.Unlock()
		delete(t.live, live.ID)
		if t.newest[live.Mailbox] == live {
			delete(t.newest, live.Mailbox)
		}
	})
	if err == nil {
		t.live[live.ID] = live
	}
	return err
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
