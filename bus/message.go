package bus

import "time"

// State is how far a message has come.
type State string

// The states of a message, each of which is also a receipt.
const (
	Stored     State = "stored"
	Handed     State = "handed"    // a harness accepted the text, and may yet drop it
	Delivered  State = "delivered" // it entered the model's input, or a reader finished printing it
	Answered   State = "answered"
	Held       State = "held"
	MailFailed State = "failed"
	// Waiting is a receipt only: the message is Stored, still or again, for the reason given.
	Waiting State = "waiting"
)

// Unread reports whether a message in this state has yet to reach its recipient.
func (s State) Unread() bool { return s == Stored || s == Handed }

// Mode says when a message may enter a session.
type Mode string

// The modes of a message.
const (
	Wake      Mode = ""           // steer a running turn, or start one
	Queue     Mode = "queue"      // steer a running turn, but start none
	AfterTurn Mode = "after_turn" // wait for the running turn to end, then get a turn of its own
)

// Kind tells the messages that supercode writes from those that somebody sent.
type Kind string

// The kinds of a message.
const (
	Written  Kind = ""
	TurnText Kind = "turn_text" // the last text of the turn that took an ask
	Notice   Kind = "notice"    // supercode's own word on the message in InReplyTo
)

// Outcome is what the first attempt did with a message.
type Outcome string

// The outcomes of a send.
const (
	Steered        Outcome = "steered"
	Started        Outcome = "started"
	NotWoken       Outcome = "not_woken"
	Relayed        Outcome = "relayed"
	Forwarded      Outcome = "forwarded"
	OutcomeWaiting Outcome = "waiting"
)

// Message is one piece of mail.
type Message struct {
	ID        string    `json:"id"`
	From      string    `json:"from"` // an address
	FromName  string    `json:"from_name"`
	To        string    `json:"to"` // an address
	ToName    string    `json:"to_name"`
	Subject   string    `json:"subject"`
	Body      string    `json:"body"`
	Thread    string    `json:"thread"` // the id of its thread's first message
	InReplyTo string    `json:"in_reply_to"`
	CreatedAt time.Time `json:"created_at"`
	State     State     `json:"state"`

	FromMailbox string `json:"from_mailbox"`
	ToMailbox   string `json:"to_mailbox"`
	Mode        Mode   `json:"mode,omitempty"`
	Kind        Kind   `json:"kind,omitempty"`
	Ask         bool   `json:"ask,omitempty"`     // the sender expects an answer
	Answers     bool   `json:"answers,omitempty"` // it settles InReplyTo: as its first answer or, in a Notice, as its failure
	Hops        int    `json:"hops,omitempty"`    // how much mail caused mail since a person last spoke
	Key         string `json:"key,omitempty"`

	// FromMachine or ToMachine is set on mail that crosses a link.
	FromMachine string `json:"from_machine,omitempty"`
	ToMachine   string `json:"to_machine,omitempty"`
	// Vouched tells ToMachine that the sender is a plain mailbox, or has no permission prompts.
	Vouched bool `json:"vouched,omitempty"`
}

// Conceal puts why in place of all that the sender wrote.
func (m *Message) Conceal(why string) { m.Subject, m.Body, m.Key = "", why, "" }

// Guard names who holds a message.
type Guard string

// The guards.
const (
	HopGuard        Guard = "hops"
	RateGuard       Guard = "rate"
	PermissionGuard Guard = "permissions"
	// RecipientGuard is the recipient's own hold, which only the recipient lifts.
	RecipientGuard Guard = "recipient"
)

// Receipt is one recorded step of a message.
type Receipt struct {
	ID      string    `json:"id"`
	State   State     `json:"state"`
	At      time.Time `json:"at"`
	Reason  string    `json:"reason,omitempty"`
	Door    Door      `json:"door,omitempty"`
	Outcome Outcome   `json:"outcome,omitempty"`
	Turn    string    `json:"turn,omitempty"`   // Delivered: the turn that took it, whose end answers an ask
	Guard   Guard     `json:"guard,omitempty"`  // Held
	Fault   bool      `json:"fault,omitempty"`  // Waiting: an attempt failed, and counts against the retries
	Answer  string    `json:"answer,omitempty"` // Answered: the id of the answer
	// Cancelled marks a failure that the sender or the owner asked for.
	Cancelled bool `json:"cancelled,omitempty"`
	// Overflow marks the Waiting receipt of the first message that did not fit in a turn.
	Overflow bool `json:"overflow,omitempty"`
	// Paced marks the Waiting receipt of mail that its door will hand over shortly, with whatever has come by then.
	Paced bool `json:"paced,omitempty"`
	// Contested marks the Handed receipt of mail that its recipient is expected to hold or refuse in a moment.
	Contested bool `json:"contested,omitempty"`
	// Released marks the Waiting receipt with which the owner offered it again.
	Released bool `json:"released,omitempty"`
	// Far is set on a step that another machine reported: its place in that machine's log.
	Far uint64 `json:"far,omitempty"`
	// To is the recipient's address, as the machine that stored forwarded mail gave it.
	To string `json:"to,omitempty"`
}

// For gives the receipt once for each of those messages.
func (r Receipt) For(ids []string) []Receipt {
	receipts := make([]Receipt, len(ids))
	for i, id := range ids {
		receipts[i], receipts[i].ID = r, id
	}
	return receipts
}
