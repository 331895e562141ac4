package bus

import (
	"strings"
	"time"
)

// EventType is FAMILY.VERB. A mail event's verb is its receipt.
type EventType string

// The types of event, with the field of Event that each sets.
const (
	MachineNamed EventType = "daemon.named" // Machine

	MailStored   EventType = "mail.stored"   // Message; Receipt too if it is held or failed from the start
	MailProgress EventType = "mail.progress" // Note
	// InputStored is MailStored for a delivery that is not mail. Its receipts are of the same family.
	InputStored EventType = "input.stored" // Message

	AgentCreated EventType = "agent.created" // Agent
	AgentChanged EventType = "agent.changed" // Agent
	AgentReset   EventType = "agent.reset"
	AgentDeleted EventType = "agent.deleted"
	AgentBound   EventType = "agent.bound" // Former: the mailbox whose session it takes

	SessionRegistered EventType = "runtime.registered"      // Session, with a new process
	SessionChanged    EventType = "runtime.state"           // Session
	TurnOpened        EventType = "runtime.turn_started"    // Turn
	TurnClosed        EventType = "runtime.turn_ended"      // Turn
	ApprovalRaised    EventType = "runtime.approval"        // Approval
	ApprovalClosed    EventType = "runtime.approval_closed" // Approval
)

// MailEvent is the type of the event that records a receipt.
func MailEvent(receipt State) EventType { return EventType("mail." + receipt) }

// InputEvent is MailEvent for a delivery that is not mail.
func InputEvent(receipt State) EventType { return EventType("input." + receipt) }

// Family is the part before the dot.
func (t EventType) Family() string {
	family, _, _ := strings.Cut(string(t), ".")
	return family
}

// Event is one record of the log.
type Event struct {
	Format  int       `json:"v"` // LogFormat, set by the writer
	Type    EventType `json:"type"`
	At      time.Time `json:"at"`      // set by the writer
	Mailbox string    `json:"mailbox"` // whose it is; for mail, the recipient's

	Message  *Message     `json:"message,omitempty"`
	Receipt  *Receipt     `json:"receipt,omitempty"`
	Note     *Note        `json:"note,omitempty"`
	Agent    *Agent       `json:"agent,omitempty"`
	Former   string       `json:"former,omitempty"`
	Session  *Session     `json:"session,omitempty"`
	Turn     *Turn        `json:"turn,omitempty"`
	Approval *Approval    `json:"approval,omitempty"`
	Home     *HarnessHome `json:"home,omitempty"`
	Launch   *Launch      `json:"launch,omitempty"`
	Machine  *Machine     `json:"machine,omitempty"`
	Link     *Link        `json:"link,omitempty"`
	Peer     *Peer        `json:"peer,omitempty"`
	Through  uint64       `json:"through,omitempty"`
	Relay    *RelaySend   `json:"relay,omitempty"`

	Handover *Handover     `json:"handover,omitempty"`
	Erasure  *Erasure      `json:"erasure,omitempty"`
	Trust    *Trust        `json:"trust,omitempty"`
	Provider *ProviderFact `json:"provider,omitempty"`
	// Delivery can come with an event of any type.
	Delivery *DeliveryFact `json:"delivery,omitempty"`
}

// Machine is this daemon's place in addresses.
type Machine struct {
	Name  string `json:"name"`
	Owner string `json:"owner"` // the owner's mailbox
}

// The subjects of events and the headers of bus messages.
const (
	LogPrefix   = "log." // what stream EVENTS stores
	EventPrefix = "sc."  // what subscribers hear, once it is on disk

	SequenceHeader = "Supercode-Sequence" // an event's place in the log
	VersionHeader  = "Supercode-Version"  // the release that answered
	CallerHeader   = "Supercode-Caller"   // a Caller, as JSON
	ErrorHeader    = "Supercode-Error"    // the Code of a reply that is a Failure
)

// Topic is the event's subject after a prefix: FAMILY.MAILBOX.VERB.
func (e Event) Topic() string {
	family, verb, _ := strings.Cut(string(e.Type), ".")
	return family + "." + e.Mailbox + "." + verb
}

// ParseTopic reads the type and the mailbox back from an event's subject.
func ParseTopic(subject string) (kind EventType, mailbox string) {
	family, rest, _ := strings.Cut(strings.TrimPrefix(subject, EventPrefix), ".")
	mailbox, verb, _ := strings.Cut(rest, ".")
	return EventType(family + "." + verb), mailbox
}

// Record is an encoded event on its way into or out of the log.
type Record struct {
	Topic string
	Data  []byte
	// Joined is true if the log must never end with it: it is stored with the next record, or not at all.
	Joined bool
}
