package bus

import "time"

// RecordObservations gives the delivery machine what a session saw, in order.
var RecordObservations = Route[Observations, Observed]{Subject: "record.observations"}

// Observations are one mailbox's.
type Observations struct {
	Mailbox string        `json:"mailbox"`
	Seen    []Observation `json:"seen"`
}

// Observed is what a session must know of what followed.
type Observed struct {
	// Ended are the turns that were ended.
	Ended []Turn `json:"ended,omitempty"`
}

// ObservationKind says which fields of an Observation are set.
type ObservationKind string

// What becomes of an attempt. Each has Attempt.
const (
	// SawAccepted: Outcome, and Contested if the session is expected to hold or refuse it in a moment.
	SawAccepted ObservationKind = "accepted"
	// SawDeclined: it was not made, and nothing is wrong. With Reason, the door will take it after Wait.
	SawDeclined ObservationKind = "declined"
	// SawFailed: it did not arrive, for Reason. With no Attempt, the session could not be started.
	SawFailed ObservationKind = "failed"
	// SawDoubt: the door failed, for Reason, and cannot say whether it arrived.
	SawDoubt ObservationKind = "doubt"
	// SawDropped: the harness accepted it, and then let it go. With Reason, that was a fault.
	SawDropped ObservationKind = "dropped"
	// SawBlocked: its text was refused, for Reason, and would be again. A transcript gives Mail in place of Attempt.
	SawBlocked ObservationKind = "blocked"
	// SawRejected: the session's user or settings refused all of it, for Reason.
	SawRejected ObservationKind = "rejected"
	// SawHeld, with Reason, and SawReleased are the session's own hold. After SawUnwatched, no more will be heard of it.
	SawHeld      ObservationKind = "held"
	SawReleased  ObservationKind = "released"
	SawUnwatched ObservationKind = "unwatched"
)

// What happens in a conversation.
const (
	SawTurnBegin ObservationKind = "turn_began" // Turn, whose ID may be empty
	// SawInput: an input is in the conversation. It is Attempt, or has the envelopes of Mail, or announces Work,
	// or Continues the last turn. Any other is a person's.
	SawInput ObservationKind = "input"
	// SawToolResult: the main conversation has Text as a tool's result.
	SawToolResult ObservationKind = "tool_result"
	// SawModel: the model has taken a request with all that is in the conversation.
	SawModel     ObservationKind = "model"
	SawPause     ObservationKind = "pause"      // Pause, in mid-turn
	SawWorkBegin ObservationKind = "work_began" // Work
	SawWorkEnd   ObservationKind = "work_ended" // Work
	SawTurnEnd   ObservationKind = "turn_ended" // Turn, LastTool
	// SawSilence: a turn has shown nothing since At, and Text is its last tool call. SawActivity ends that.
	SawSilence  ObservationKind = "silence"
	SawActivity ObservationKind = "activity"
)

// What happens to a session.
const (
	// SawQuiet: a terminal is responsive, has been idle since At, and its transcript has been read to the end.
	// Turn says how a turn ended whose end the transcript does not mark.
	SawQuiet  ObservationKind = "quiet"
	SawEnd    ObservationKind = "ended"    // Ending, Reason; Turn has what a turn that it cut short had used
	SawSearch ObservationKind = "searched" // Search
	// SawRestart: the daemon has started, and knows nothing of what the last one was doing.
	SawRestart ObservationKind = "restarted"
	// SawOwner: the owner has asked for another try now.
	SawOwner ObservationKind = "owner"
	// SawTime: nothing happened but time, or an event that somebody else logged.
	SawTime ObservationKind = "time"
)

// SessionEnding says how a session came to its end.
type SessionEnding string

// The endings.
const (
	EndStopped   SessionEnding = "stopped"   // somebody wanted its runtime ended
	EndCrashed   SessionEnding = "crashed"   // its runtime failed
	EndSuspended SessionEnding = "suspended" // its runtime ended with the daemon, and its turn is to be resumed
	EndAbandoned SessionEnding = "abandoned" // a suspended turn cannot be resumed
	EndClosed    SessionEnding = "closed"    // its terminal has ended, and the transcript has been read to the end
	EndCleared   SessionEnding = "cleared"   // the same, but the process goes on with another session
)

// Observation is one thing that a session saw. It draws no conclusion.
type Observation struct {
	Kind ObservationKind `json:"kind"`
	// At is when it happened, if that was not just now.
	At time.Time `json:"at,omitzero"`
	// Cursor, if set, is logged with whatever follows from it: reading goes on from there after a restart.
	Cursor *Place `json:"cursor,omitempty"`
	// Kept is the same for the events of a hosted session's keeper.
	Kept int64 `json:"kept,omitempty"`

	Attempt   string        `json:"attempt,omitempty"`
	Outcome   Outcome       `json:"outcome,omitempty"`
	Contested bool          `json:"contested,omitempty"`
	Reason    string        `json:"reason,omitempty"`
	Wait      time.Duration `json:"wait,omitempty"`
	// Freer is true if a door declined because the session has more freedom than it had when the attempt began.
	Freer bool `json:"freer,omitempty"`

	Mail      []string  `json:"mail,omitempty"`
	Text      string    `json:"text,omitempty"`
	Continues bool      `json:"continues,omitempty"`
	Work      *Work     `json:"work,omitempty"`
	Pause     *Pause    `json:"pause,omitempty"`
	Turn      *Turn     `json:"turn,omitempty"`
	LastTool  time.Time `json:"last_tool,omitzero"` // when the turn last called a tool

	Ending SessionEnding `json:"ending,omitempty"`
	Search *Search       `json:"search,omitempty"`
}

// Search is what a hosted session's stored conversation holds.
type Search struct {
	Found []string `json:"found,omitempty"` // ids of deliveries
	// Synced is true if it is on disk.
	Synced bool `json:"synced,omitempty"`
	// Fresh is true if the harness has begun a new one. Stateless is true if it always does.
	Fresh     bool `json:"fresh,omitempty"`
	Stateless bool `json:"stateless,omitempty"`
	// Away is how long ago a suspended turn last ran.
	Away time.Duration `json:"away,omitempty"`
}
