package bus

import "time"

// DeliveryChanged is the event of a DeliveryFact that has no other event to ride in.
const DeliveryChanged EventType = "delivery.changed"

// DeliveryFact is a change in what the delivery machine knows of a mailbox. Any event of that mailbox may carry one.
type DeliveryFact struct {
	// Attempts and Work are as they are now. One that is closed or done is forgotten.
	Attempts []Attempt  `json:"attempts,omitempty"`
	Work     []OpenWork `json:"work,omitempty"`
	// Causes are added to the turn's. Heard says that its model has taken a request.
	Causes []Cause `json:"causes,omitempty"`
	Heard  bool    `json:"heard,omitempty"`
	// Spent is the Cause.Root that this turn counts against.
	Spent string `json:"spent,omitempty"`

	// These replace the mailbox's own. A zero value ends it.
	Pause   *Paused  `json:"pause,omitempty"`
	Backoff *Backoff `json:"backoff,omitempty"`
	Stall   *Stall   `json:"stall,omitempty"`
	// Interrupt is a turn that is to be interrupted.
	Interrupt string `json:"interrupt,omitempty"`
	Cursor    *Place `json:"cursor,omitempty"`
	// Kept is the cursor of the keeper's event from which this follows.
	Kept int64 `json:"kept,omitempty"`

	// What has become of delivered mail: its harness has it on disk, has lost it, or has been given it again.
	Saved     []string `json:"saved,omitempty"`
	Forgotten []string `json:"forgotten,omitempty"`
	Repeated  []string `json:"repeated,omitempty"`
	// Alone is mail that was refused together with other mail, and is tried by itself from now on.
	Alone []string `json:"alone,omitempty"`

	Setback *Setback `json:"setback,omitempty"`
	// Dismissed are the ids of setbacks, or of their mail.
	Dismissed []string `json:"dismissed,omitempty"`
}

// Cause is why an input came to a turn. What the turn begins inherits its causes.
type Cause struct {
	// From is the mailbox that sent it, if it is mail.
	From string `json:"from,omitempty"`
	// Tasks are the asks, at any mailbox, to whose work it belongs.
	Tasks []string `json:"tasks,omitempty"`
	// Ask is true if that mail is an ask.
	Ask bool `json:"ask,omitempty"`
	// Person is true of a person's input, and of any input whose cause is not known.
	Person bool `json:"person,omitempty"`
	// Unread is true until the model has taken it. If its turn ends first, it is a cause of the next.
	Unread bool `json:"unread,omitempty"`
	// Prompt is set on one of supercode's own.
	Prompt PromptKind `json:"prompt,omitempty"`
	// Root and Hops are as in Message.
	Root string `json:"root,omitempty"`
	Hops int    `json:"hops,omitempty"`
	// Reply is true of a reply that joined a running turn. Its hops count only towards mail back to From.
	Reply bool `json:"reply,omitempty"`
	// Worked is when the session began the work or the ask of whose end this tells.
	Worked time.Time `json:"worked,omitzero"`
}

// OpenWork is Work that a mailbox waits for.
type OpenWork struct {
	Work
	Causes []Cause   `json:"causes,omitempty"`
	Began  time.Time `json:"began"`
	// Ended is set from its end until the model has been told.
	Ended time.Time `json:"ended,omitzero"`
	Done  bool      `json:"done,omitempty"`
}

// Paused is a mailbox's wait for its model.
type Paused struct {
	Pause
	Reason string    `json:"reason,omitempty"` // for a person
	Since  time.Time `json:"since,omitzero"`
	// Next is when to try again. It is zero while the harness is trying by itself, or the owner is needed.
	Next  time.Time `json:"next,omitzero"`
	Tries int       `json:"tries,omitempty"`
	// NeedsOwner is true if no try can help.
	NeedsOwner bool `json:"needs_owner,omitempty"`
	// Unfinished is true if the conversation holds work that the model is to carry on.
	Unfinished bool `json:"unfinished,omitempty"`
	// Compacted is true once the one compaction has been tried.
	Compacted bool `json:"compacted,omitempty"`
}

// Backoff is a mailbox's wait between attempts.
type Backoff struct {
	// Faults counts the attempts that have failed in a row, and Fault says why the last did.
	Faults int    `json:"faults,omitempty"`
	Fault  string `json:"fault,omitempty"`
	// At and Tried are when that was, and where the log stood.
	At    time.Time `json:"at,omitzero"`
	Tried uint64    `json:"tried,omitempty"`
	Until time.Time `json:"until,omitzero"`
	// Delay is the door's reason, if it asked for the wait. Stale is true if any change of the session ends the wait.
	Delay string `json:"delay,omitempty"`
	Stale bool   `json:"stale,omitempty"`
}

// Stall is a turn that shows no activity.
type Stall struct {
	Since    time.Time `json:"since,omitzero"`
	LastTool string    `json:"last_tool,omitempty"`
	// File, in an event, names the private file that has the whole call. LastTool is then only the tool's name.
	File string `json:"file,omitempty"`
}

// Setback is something that went wrong, which `status` shows until it is retried or dismissed.
type Setback struct {
	Kind    ProblemKind `json:"kind"`
	ID      string      `json:"id"`
	Mailbox string      `json:"mailbox"`
	At      time.Time   `json:"at"`
	Reason  string      `json:"reason"`
	Mail    []string    `json:"mail,omitempty"` // what `message retry` can try again
}
