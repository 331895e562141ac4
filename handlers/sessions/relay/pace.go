package relay

import (
	"time"

	"supercode/handlers/harness/claude/peer"
)

// Both ends count a burst, each by its own clock, so ours stays a little inside theirs.
const (
	burst  = peer.Burst - 2
	refill = peer.Refill + 50*time.Millisecond
)

// pace is one relay's allowance of sends to one session. The zero pace is a full one.
type pace struct {
	// full is when the allowance will be whole again.
	full time.Time
}

// wait gives how long the next send must wait.
func (p pace) wait(now time.Time) time.Duration {
	return max(0, p.full.Add(-(burst-1)*refill).Sub(now))
}

func (p pace) spend(now time.Time) pace {
	if p.full.Before(now) {
		p.full = now
	}
	p.full = p.full.Add(refill)
	return p
}

// exhaust takes Claude Code's word that nothing is left.
func (p pace) exhaust(now time.Time) pace {
	p.full = now.Add(burst * refill)
	return p
}
