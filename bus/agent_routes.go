package bus

// The routes of agents and sessions.
var (
	// CreateAgent makes an agent. The writer chooses its ID and works out Promptless.
	CreateAgent = Route[Agent, Identity]{Subject: "cmd.agent.create", OwnerOnly: true}
	// RenameAgent changes an agent's name. Its id and its address stay.
	RenameAgent = Route[Rename, Identity]{Subject: "cmd.agent.rename", OwnerOnly: true}
	// DeleteAgent fails an agent's unread mail and stops its runtime. Its directory and transcript stay.
	DeleteAgent = Route[Target, Identity]{Subject: "cmd.agent.delete", OwnerOnly: true}
	// NameSession binds a session to an agent, made if it is new.
	NameSession = Route[Naming, Identity]{Subject: "cmd.session.name"}

	// ListPeers is `who`, sorted by name.
	ListPeers = Route[Who, []Peer]{Subject: "query.who"}
	// FindPeer resolves a recipient, or with no Name the caller.
	FindPeer = Route[Target, Peer]{Subject: "query.peer"}
	// ListApprovals gives the requests that wait for the owner, oldest first.
	ListApprovals = Route[None, []Approval]{Subject: "query.approvals"}

	// RecordSession logs what a session is now, and gives its mailbox. The
	// writer finds that by Sighting.Mailbox, else by the session's id, else by
	// its process (which survives /clear), else makes one. It logs nothing if
	// nothing changed.
	RecordSession = Route[Sighting, Identity]{Subject: "record.session"}
	// RecordApproval logs that a request waits, or no longer does.
	RecordApproval = Route[ApprovalReport, None]{Subject: "record.approval"}
	// RecordDelete is DeleteAgent, once the agent has no runtime.
	RecordDelete = Route[Target, Identity]{Subject: "record.delete"}
	// RecordReset forgets an agent's session, so that its next start is a fresh one.
	RecordReset = Route[Target, None]{Subject: "record.reset"}
)

// Target names an agent or a session in any way that a recipient can be named.
type Target struct {
	Name string `json:"name,omitempty"`
	As   string `json:"as,omitempty"`
}

// Identity is an agent's or a session's mailbox, name and address.
type Identity struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Address string `json:"address"`
}

// Rename gives the agent Name the name To.
type Rename struct {
	Name string `json:"name"`
	To   string `json:"to"`
}

// Naming gives Session, or the caller's own if that is empty, a lasting name.
type Naming struct {
	Session string `json:"session,omitempty"`
	Name    string `json:"name"`
}

// Who filters ListPeers.
type Who struct {
	All bool `json:"all,omitempty"` // include sessions that have gone
}

// Sighting is a session as it is now.
type Sighting struct {
	Mailbox string  `json:"mailbox,omitempty"`
	Session Session `json:"session"`
}

// ApprovalReport is a request that was raised or closed.
type ApprovalReport struct {
	Approval Approval `json:"approval"`
	Closed   bool     `json:"closed,omitempty"`
}
