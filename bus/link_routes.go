package bus

// The routes of links. Nothing that arrives over a link can call a route.
var (
	// ListenForLinks makes this daemon the hub.
	ListenForLinks = Route[Listening, Listening]{Subject: "cmd.link.listen", OwnerOnly: true}
	// InviteMachine makes a machine's credential, in place of one that was never used.
	InviteMachine = Route[Invitation, Invitation]{Subject: "cmd.link.invite", OwnerOnly: true}
	// JoinHub uses an Invitation's Token. It replies once the link is up, and otherwise changes nothing.
	JoinHub = Route[Invitation, Joined]{Subject: "cmd.link.join", OwnerOnly: true}
	// AllowNames opens names here to a machine, or closes them.
	AllowNames = Route[Allowance, LinkStatus]{Subject: "cmd.link.allow", OwnerOnly: true}
	// RevokeMachine ends a machine's credential and its connection.
	RevokeMachine = Route[Target, Unlinked]{Subject: "cmd.link.revoke", OwnerOnly: true}
	// LeaveLinks ends every link of this machine.
	LeaveLinks = Route[None, Unlinked]{Subject: "cmd.link.leave", OwnerOnly: true}
	// ListLinks describes the other machines, sorted by name.
	ListLinks = Route[None, []LinkStatus]{Subject: "query.links", OwnerOnly: true}

	// RecordLinks logs which machines there are now. A link that is missing, or has
	// another ID, ends: the mail that waits for it fails, and so do the asks that it has.
	RecordLinks = Route[[]Link, Unlinked]{Subject: "record.links"}
	// RecordArrival stores what a machine sent, once, and says what became of each letter.
	RecordArrival = Route[Arrival, []Landing]{Subject: "record.link.arrival"}
	// RecordDeparture logs that a machine has taken a Batch.
	RecordDeparture = Route[Departure, None]{Subject: "record.link.departure"}
	// RecordAudit logs where a machine's Audit differs from what this one believed.
	RecordAudit = Route[Audited, None]{Subject: "record.link.audit"}
	// RecordMachineName gives this machine the name in a token, if nothing relies on its present one.
	RecordMachineName = Route[MachineNaming, None]{Subject: "record.link.name"}
)

// Listening is the hub's address, HOST:PORT.
type Listening struct {
	Address string `json:"address"`
	Machine string `json:"machine,omitempty"` // the hub's name
}

// Invitation lets one machine join the hub.
type Invitation struct {
	Machine string `json:"machine,omitempty"`
	// Addresses are where it dials the hub. By default they follow from where the hub listens.
	Addresses []string `json:"addresses,omitempty"`
	Token     string   `json:"token,omitempty"`
}

// Joined names the two ends of a new link.
type Joined struct {
	Machine string `json:"machine"`
	Hub     string `json:"hub"`
}

// Allowance is the names to open to a machine.
type Allowance struct {
	Machine string   `json:"machine"`
	Names   []string `json:"names"`
	Remove  bool     `json:"remove,omitempty"`
}

// Unlinked is what ending links did.
type Unlinked struct {
	Machines []string `json:"machines"`
	Failed   int      `json:"failed"` // messages
}

// LinkStatus is a row of `link list`.
type LinkStatus struct {
	Link
	Backlog  int      `json:"backlog"`          // messages that wait to be forwarded
	Receipts int      `json:"receipts"`         // receipts that do
	Absent   []string `json:"absent,omitempty"` // the allowed names that nobody here has
	Reason   string   `json:"reason,omitempty"` // why it is down, if that is known
}

// Arrival is a Batch from the machine that NATS authenticated.
type Arrival struct {
	Machine string `json:"machine"`
	Batch   Batch  `json:"batch"`
}

// Departure is a machine's answer to a Batch.
type Departure struct {
	Machine  string    `json:"machine"`
	Landings []Landing `json:"landings"`
	Through  uint64    `json:"through"` // the place in the log of the batch's last receipt, if it had any
}

// Audited is an Audit by the machine that NATS authenticated.
type Audited struct {
	Machine string `json:"machine"`
	Audit   Audit  `json:"audit"`
}

// MachineNaming is a name for this machine.
type MachineNaming struct {
	Name   string `json:"name"`
	DryRun bool   `json:"dry_run,omitempty"`
}

// CleanMachine gives a machine's name as it is stored, or says why it cannot be one.
func CleanMachine(typed string) (string, error) {
	name := Slug(typed)
	if name == "" || len(typed) > MaxName {
		return "", Errorf(Invalid, "%q is not a machine's name; use up to 40 of the letters a to z, digits, - and _", Clip(typed, MaxName))
	}
	return name, nil
}
