package bus

import "time"

// The routes of trust, which ReleaseMessages grants.
var (
	// ListTrusts gives what has been granted and not revoked, oldest first.
	ListTrusts = Route[None, []Trust]{Subject: "query.trusts", OwnerOnly: true}
	// RevokeTrusts takes those with the given ids back.
	RevokeTrusts = Route[Selection, Changed]{Subject: "cmd.trust.revoke", OwnerOnly: true}
)

// The events of trust. Each sets Event.Trust, and is the recipient's.
const (
	TrustGranted EventType = "trust.granted"
	TrustRevoked EventType = "trust.revoked"
)

// Trust lets one sender's mail through to one recipient that has more freedom.
type Trust struct {
	// ID is that of the message with which it was granted.
	ID    string       `json:"id"`
	From  TrustedParty `json:"from"`
	To    TrustedParty `json:"to"`
	Since time.Time    `json:"since"`
}

// TrustedParty is one end of a Trust.
type TrustedParty struct {
	Mailbox string `json:"mailbox"`
	Name    string `json:"name"`
	// Harness and Cwd are set for a terminal that has no name, and so gets another mailbox when it is restarted.
	// It stands for every unnamed terminal of that harness in that directory.
	Harness string `json:"harness,omitempty"`
	Cwd     string `json:"cwd,omitempty"`
}

// String says whom it stands for.
func (p TrustedParty) String() string {
	if p.Cwd == "" {
		return p.Name
	}
	return "any unnamed " + p.Harness + " in " + p.Cwd
}
