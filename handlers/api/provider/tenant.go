package provider

import (
	"sync"
	"time"

	"supercode/bus"
	"supercode/projections"
)

// maxWaiting turns of one tenant may wait to begin.
const maxWaiting = 32

// tenant is what is under way for one tenant. Every way to an agent or a turn leads through it.
type tenant struct {
	server *Server
	name   string
	// roster is held by whoever acts on the number of its agents.
	roster sync.Mutex

	turnsMu sync.Mutex
	live    map[string]*turn // by the tenant's id
	early   earlyCancels
}

func (s *Server) tenant(name string) *tenant {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tenants[name] == nil {
		s.tenants[name] = &tenant{server: s, name: name, live: map[string]*turn{}}
	}
	return s.tenants[name]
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
	record, err := t.server.recordedTurn(t.name, id)
	if err != nil || record.ID == "" {
		return nil, err
	}
	found := newTurn(t.server, record)
	if record.End != nil {
		found.finish(*record.End)
		return found, nil
	}
	return found, t.launch(found, found.watch)
}

func (s *Server) recordedTurn(tenant, id string) (bus.TenantTurn, error) {
	return projections.Look(s.Store, func(v *projections.View) bus.TenantTurn {
		record, _ := v.TenantTurn(tenant, id)
		return record
	})
}

// begin starts a turn, unless there is one of that id already. The turn is logged before its input, so that no crash lets a retry run it again.
func (t *tenant) begin(id string, agent projections.Owned, m message) (*turn, error) {
	record := bus.TenantTurn{Tenant: t.name, ID: id, Mailbox: agent.ID, Input: bus.NewInputID(), Digest: m.digest(), After: t.server.Turns.Output.Last(agent.ID)}
	t.turnsMu.Lock()
	defer t.turnsMu.Unlock()
	if known, err := t.findLocked(id); err != nil || known != nil {
		return known, err
	}
	fresh := newTurn(t.server, record)
	if t.early.has(id, time.Now()) {
		fresh.cancelled.reach()
	} else if t.waiting() >= maxWaiting {
		return nil, faultf(rateLimited, "%d turns are waiting already; send this one again when one of them has begun, or cancel some", maxWaiting)
	}
	if err := fresh.record(record); err != nil {
		return nil, err
	}
	return fresh, t.launch(fresh, func() { fresh.run(agent, m) })
}

// waiting counts the turns whose input no harness has yet.
func (t *tenant) waiting() (n int) {
	for _, live := range t.live {
		if state, _ := t.server.Turns.State(live.Input); state == bus.Stored || !live.submitted.reached() {
			n++
		}
	}
	return n
}

// launch keeps a turn among the live ones while drive runs. The caller holds turnsMu.
func (t *tenant) launch(live *turn, drive func()) error {
	err := t.server.spawn(func() {
		drive()
		t.turnsMu.Lock()
		defer t.turnsMu.Unlock()
		delete(t.live, live.ID)
	})
	if err == nil {
		t.live[live.ID] = live
	}
	return err
}
