package bus

import "time"

// AttemptState is what is known of an attempt.
type AttemptState string

// The states of an attempt. In all but the last, its deliveries may have arrived, so none can be cancelled or tried again.
const (
	// AttemptBegun is logged before the session is given anything.
	AttemptBegun AttemptState = "begun"
	// AttemptAccepted means that the harness has the text, and may yet drop it.
	AttemptAccepted AttemptState = "accepted"
	// AttemptInDoubt means that only the conversation can tell whether it arrived.
	AttemptInDoubt AttemptState = "in_doubt"
	// AttemptHeld means that the session keeps it from its model until its user accepts it.
	AttemptHeld AttemptState = "held"
	// AttemptDiscarded means that the harness let it go in a turn whose end will say why.
	AttemptDiscarded AttemptState = "discarded"
	// AttemptEntered means that it is in the conversation, although no model has taken it yet.
	AttemptEntered AttemptState = "entered"
	// AttemptClosed means that the receipts of its deliveries say all there is to say.
	AttemptClosed AttemptState = "closed"
)

// AttemptKind says how an attempt reaches its session.
type AttemptKind string

// The kinds of attempt.
const (
	InputAttempt      AttemptKind = ""           // as an input, through the session's door
	FetchAttempt      AttemptKind = "fetch"      // as the result of a tool that the session called
	CompactionAttempt AttemptKind = "compaction" // it carries nothing, and has the harness compact the conversation
)

// Attempt is one try at putting some deliveries into one session.
type Attempt struct {
	ID    string       `json:"id"`
	Kind  AttemptKind  `json:"kind,omitempty"`
	State AttemptState `json:"state"`
	Began time.Time    `json:"began"`
	Since time.Time    `json:"since"` // when it came to State
	// Reason says why it is in doubt.
	Reason string `json:"reason,omitempty"`

	// Deliveries are the ids of messages, oldest first, or of one input.
	Deliveries []string `json:"deliveries,omitempty"`
	// Repeats are delivered messages that the conversation has lost.
	Repeats []string `json:"repeats,omitempty"`
	// More counts the messages that did not fit.
	More int `json:"more,omitempty"`
	// Mode is Queue if it may start no turn, and AfterTurn if it may join none.
	Mode Mode `json:"mode,omitempty"`

	Door    Door   `json:"door"`
	Session string `json:"session,omitempty"`
	// Cursor is a place in that session's transcript before which it cannot be.
	Cursor  int64   `json:"cursor,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`

	// Overtaken is true of a begun attempt that must not be made, since earlier mail has come back.
	Overtaken bool `json:"overtaken,omitempty"`
	// Overdue is true once an idle terminal has kept it for so long that other mail no longer waits for its turn.
	Overdue bool `json:"overdue,omitempty"`
	// Passed is true once a terminal has begun a later turn, or ended, without taking it.
	Passed bool `json:"passed,omitempty"`
	// Parked is true of one that wakes nobody: the model reads it with its next turn.
	Parked bool `json:"parked,omitempty"`
	// Unwatched is true of a held one whose door will not hear of the hold's end.
	Unwatched bool `json:"unwatched,omitempty"`
}
