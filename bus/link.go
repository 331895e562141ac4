package bus

import "time"

// The events of links. Their Mailbox is the other machine's name.
const (
	LinkChanged EventType = "link.state"   // Link, less Allowed
	LinkAllowed EventType = "link.allowed" // Link.Allowed
	LinkEnded   EventType = "link.ended"
	LinkAcked   EventType = "link.acked" // Through: that machine has our receipts up to this event
	PeerSeen    EventType = "link.seen"  // Peer
	PeerGone    EventType = "link.gone"  // Peer.Address
)

// MaxShared bounds the names that are open to one machine, and the sessions that it may show.
const MaxShared = 1000

// Reach says whether mail can cross to a machine now.
type Reach string

// The states of a link.
const (
	Invited    Reach = "invited"    // it has yet to use its token
	Connecting Reach = "connecting" // this daemon has only just started
	Up         Reach = "up"
	Down       Reach = "down"
)

// Link is another machine, as this one knows it.
type Link struct {
	Machine string `json:"machine"`
	// ID tells apart two machines that had this name one after the other.
	ID      string    `json:"id"`
	Hub     bool      `json:"hub,omitempty"`
	State   Reach     `json:"state"`
	Since   time.Time `json:"since,omitzero"`
	Allowed []string  `json:"allowed,omitempty"` // the names here that are open to it
}

// Batch is what crosses a link at once. It names no machine: the receiver takes that from NATS.
type Batch struct {
	Items []Item `json:"items,omitempty"` // in the order of the sender's log
	// Seen and Gone change what the receiver shows of the sender. With Whole, Seen is all of it.
	Seen  []Presence `json:"seen,omitempty"`
	Gone  []Party    `json:"gone,omitempty"`
	Whole bool       `json:"whole,omitempty"`
}

// Item is a message, or a receipt for one that went the other way.
type Item struct {
	Letter  *Letter  `json:"letter,omitempty"`
	Receipt *Receipt `json:"receipt,omitempty"`
}

// Party is an agent or a session without its machine. A recipient may have only a name.
type Party struct {
	Name string `json:"name,omitempty"`
	Kind string `json:"kind,omitempty"`
	ID   string `json:"id,omitempty"`
}

// PartyAt reads an address that the daemon wrote.
func PartyAt(address string) Party {
	a, _ := ParseAddress(address)
	return Party{Name: a.Name, Kind: a.Kind, ID: a.ID}
}

// On gives its full address on a machine, or NAME@MACHINE if it has only a name.
func (p Party) On(machine string) Address {
	if p.ID == "" {
		return Address{Machine: machine, Name: p.Name}
	}
	return Address{Machine: machine, Kind: p.Kind, ID: p.ID}
}

// Letter is a message on its way between machines.
type Letter struct {
	ID        string    `json:"id"`
	From      Party     `json:"from"`
	To        Party     `json:"to"`
	Subject   string    `json:"subject,omitempty"`
	Body      string    `json:"body"`
	Thread    string    `json:"thread"`
	InReplyTo string    `json:"in_reply_to,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	Mode      Mode      `json:"mode,omitempty"`
	Kind      Kind      `json:"kind,omitempty"`
	Ask       bool      `json:"ask,omitempty"`
	Answers   bool      `json:"answers,omitempty"`
	Hops      int       `json:"hops,omitempty"`
	Vouched   bool      `json:"vouched,omitempty"` // as in Message
}

// Presence is all that another machine sees of a name that is open to it.
type Presence struct {
	Party
	Harness     string    `json:"harness,omitempty"`
	State       Activity  `json:"state"`
	Since       time.Time `json:"since"`
	Cwd         string    `json:"cwd,omitempty"`
	Description string    `json:"description,omitempty"`
}

// Landing is what a machine did with a Letter.
type Landing struct {
	ID string `json:"id"`
	// State is Stored, Held, or MailFailed if the letter was refused.
	State  State  `json:"state"`
	Reason string `json:"reason,omitempty"`
	To     Party  `json:"to,omitzero"`
}

// Audit is what a machine knows of mail that the other believes it to have. It is
// asked for on every connection, since either of them may have restored a backup.
type Audit struct {
	// Checked is how many of the ids that were asked about, from the first, it covers.
	Checked int `json:"checked"`
	// Missing is the mail that the machine does not have.
	Missing []string `json:"missing,omitempty"`
	// Items are the present state of the rest, and the answers that the asker has read and so would not be sent again.
	Items []Item `json:"items,omitempty"`
}
