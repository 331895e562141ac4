package bus

import "time"

// State is how far a message has come.
type State string

// The states of a message, each of which is also a receipt.
const (
	Stored     State = "stored"
	Handed     State = "handed"    // a harness accepted the text, and may yet drop it
	Delivered  State = "delivered" // a model took a request that held it whole, or a plain reader finished printing it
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
	// Interrupting ends the running turn, and starts the next.
	Interrupting Mode = "interrupt"
)

// Kind tells the messages that supercode writes from those that somebody sent.
type Kind string

// The kinds of a message.
const (
	Written  Kind = ""
	TurnText Kind = "turn_text" // the text with which a task ended
	Notice   Kind = "notice"    // supercode's own word on the message in InReplyTo
	// The last two are inputs: they are delivered like mail, but are in no inbox or thread.
	PersonInput Kind = "input"  // a person's own words for a hosted agent
	Prompt      Kind = "prompt" // supercode's own words for a session, about the ask in InReplyTo if there is one
)

// IsInput reports whether a delivery of this kind is an input, not mail.
func (k Kind) IsInput() bool { return k == PersonInput || k == Prompt }

// PromptKind says what a Prompt is for.
type PromptKind string

// The kinds of prompt.
const (
	ContinuePrompt PromptKind = "continue" // carry on what was cut short, or read what is in the conversation
	AnswerPrompt   PromptKind = "answer"   // give the answer to an ask
	CheckPrompt    PromptKind = "check"    // reply now if a command that still runs is not part of the work
)

// TextSource says how the owner gave a message its text.
type TextSource string

// The sources. Mail that has none is not from the user.
const (
	Argument TextSource = "argument" // the user's own words
	Piped    TextSource = "stdin"    // sent by the user, but perhaps somebody else's words
)

// Note is a report on an ask that is not its answer.
type Note struct {
	Ask  string `json:"ask"`
	Text string `json:"text"`
	Key  string `json:"key,omitempty"` // the id of the request, which may be repeated
}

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

	FromMailbox string     `json:"from_mailbox"`
	ToMailbox   string     `json:"to_mailbox"`
	Mode        Mode       `json:"mode,omitempty"`
	Kind        Kind       `json:"kind,omitempty"`
	Ask         bool       `json:"ask,omitempty"`     // the sender expects an answer
	Answers     bool       `json:"answers,omitempty"` // it settles InReplyTo: as its first answer or, in a Notice, as its failure
	Hops        int        `json:"hops,omitempty"`    // how much mail caused mail since a person last spoke
	Key         string     `json:"key,omitempty"`
	Source      TextSource `json:"source,omitempty"`

	// Tasks are the asks whose work caused it, and Root is the person's input that began all that.
	Tasks []string `json:"tasks,omitempty"`
	Root  string   `json:"root,omitempty"`
	// Prompt and Images are set on inputs.
	Prompt PromptKind `json:"prompt,omitempty"`
	Images []Image    `json:"images,omitempty"`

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
	TurnGuard       Guard = "turns"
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
	Turn    string    `json:"turn,omitempty"`   // the turn that took it
	Guard   Guard     `json:"guard,omitempty"`  // Held
	Fault   bool      `json:"fault,omitempty"`  // Waiting: an attempt failed, and counts against the retries
	Answer  string    `json:"answer,omitempty"` // Answered: the id of the answer
	// Session is the conversation that holds it, on a Delivered or a failure.
	Session string `json:"session,omitempty"`
	// Retried marks the receipt with which a failed message was taken up again.
	Retried bool `json:"retried,omitempty"`
	// Cancelled marks a failure that the sender or the owner asked for.
	Cancelled bool `json:"cancelled,omitempty"`
	// Overflow marks the Waiting receipt of the first message that did not fit in a turn.
	Overflow bool `json:"overflow,omitempty"`
	// Contested marks the Handed receipt of mail that its recipient is expected to hold or refuse in a moment.
	Contested bool `json:"contested,omitempty"`
	// Released marks the Waiting receipt with which the owner offered it again.
	Released bool `json:"released,omitempty"`
	// Far is set on a step that another machine reported: its place in that machine's log.
	Far uint64 `json:"far,omitempty"`
	// To is the recipient's address, as the machine that stored forwarded mail gave it.
	To string `json:"to,omitempty"`
}
