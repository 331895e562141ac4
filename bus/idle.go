package bus

// AwaitIdle replies once some agents have nothing left to do, one of them waits for the owner, or the time has run out.
var AwaitIdle = Route[IdleQuery, IdleReport]{Subject: "query.idle"}

// IdleQuery names agents, each with its workers. With no name it means all agents, or for a session its workers.
type IdleQuery struct {
	Names   []string `json:"names,omitempty"`
	Timeout Duration `json:"timeout,omitempty"` // zero is no limit
	// Waiter is an _INBOX subject to which the caller subscribes while it waits. If it gives up, the wait ends.
	Waiter string `json:"waiter,omitempty"`
}

// IdleReport is how a wait ended. All is well if Working and NeedsOwner are empty.
type IdleReport struct {
	Agents []Peer `json:"agents"`
	// Working names those that still have something to do.
	Working []string `json:"working,omitempty"`
	// NeedsOwner are their rows of `status` that only the owner can clear.
	NeedsOwner []Problem `json:"needs_owner,omitempty"`
}
