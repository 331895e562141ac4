package provider

import (
	"context"
	"slices"
	"strings"
	"time"
)

// A cancel that comes before its send is remembered this long, if it is among a tenant's latest so many.
const (
	cancelMemory    = 10 * time.Minute
	maxEarlyCancels = 1024
)

type cancelParams struct {
	TurnID string `json:"turnId"`
}

type cancelResult struct {
	Cancelled bool `json:"cancelled"`
}

// cancelTurn replies once the turn and its tools have stopped.
func (t *tenant) cancelTurn(ctx context.Context, p cancelParams) (cancelResult, error) {
	if strings.TrimSpace(p.TurnID) == "" {
		return cancelResult{}, faultf(invalidRequest, "turnId is missing; give the one that the turn was sent with")
	}
	if checkTurnID(p.TurnID) != nil {
		return cancelResult{Cancelled: true}, nil // no turn can ever have that id
	}
	t.turnsMu.Lock()
	found, err := t.findLocked(p.TurnID)
	if found == nil {
		t.early.add(p.TurnID, time.Now())
	}
	t.turnsMu.Unlock()
	if found != nil && err == nil {
		found.cancelled.reach()
		err = found.over.await(ctx)
	}
	return cancelResult{Cancelled: true}, err
}

// earlyCancels are the cancels that came before their sends, oldest first.
type earlyCancels []earlyCancel

type earlyCancel struct {
	id    string
	until time.Time
}

func (e *earlyCancels) add(id string, now time.Time) {
	kept := slices.DeleteFunc(*e, func(c earlyCancel) bool { return c.id == id || now.After(c.until) })
	if len(kept) == maxEarlyCancels {
		kept = slices.Delete(kept, 0, 1)
	}
	*e = append(kept, earlyCancel{id, now.Add(cancelMemory)})
}

func (e *earlyCancels) has(id string, now time.Time) bool {
	return slices.ContainsFunc(*e, func(c earlyCancel) bool { return c.id == id && !now.After(c.until) })
}
