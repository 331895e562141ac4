package harness

import "supercode/bus"

// The kinds of Event that are not turn output.
const (
	// InputDropped says that Input was accepted but is not in the conversation, and never will be.
	InputDropped bus.OutputKind = "input_dropped"
	// InputBlocked is InputDropped for an input that a hook or an extension refused, and would refuse again.
	// Reason says why. A transcript gives the input's Text in place of Input.
	InputBlocked bus.OutputKind = "input_blocked"
	// ModelHeard says that the model has taken a request, which held every input and tool result so far.
	// A delta and a tool call say so too, so an adapter gives those only for the model's own output.
	ModelHeard bus.OutputKind = "model_heard"
	// ModelPaused says, in Pause, that the running turn waits for a model that the harness will try again by itself.
	ModelPaused bus.OutputKind = "model_paused"
	// WorkBegan and WorkEnded tell of Work that can outlast its turn. One that is never ended ends with the process.
	WorkBegan bus.OutputKind = "work_began"
	WorkEnded bus.OutputKind = "work_ended"
	// SessionChanged says that Conn.Session has changed.
	SessionChanged bus.OutputKind = "session_changed"
)

// Event is one thing that a session's main conversation did. The adapter sets Kind and the fields
// that bus.OutputKind lists for it; the host adds Seq, At, Turn, Joins, Mail and End.ID.
//
// Every turn, whoever started it, is one bus.TurnBegan and one bus.TurnEnded, unless the session
// ends in between. A turn that failed only because its model is out of reach has End.Pause.
//
// bus.InputTaken says that an input is in the conversation, and no more: the model may yet refuse it.
// It has Input if it is one of ours, and otherwise Text.
//
// bus.RequestRaised and bus.RequestClosed have Request in place of Approval; the latter is sent for a
// request that ends without Respond. A subagent's request can outlast the turn.
type Event struct {
	bus.Output
	Request *Request
	// Work, on bus.InputTaken, is the work whose end or firing that input announces. Only its ID is needed.
	// A timer that fires once may have no WorkEnded. Other work goes on unless a WorkEnded came first.
	Work *bus.Work
	// Continues is true of a bus.InputTaken with which the harness, and no person, carries on the turn before.
	Continues bool
	Pause     *bus.Pause
	Reason    string
	// Cursor is where to go on reading after this event. The events of one line of a transcript share it.
	Cursor int64
}

// TurnOutput gives the event as stream TURNS keeps it.
func (e Event) TurnOutput() bus.Output {
	out := e.Output
	out.ByHarness = e.Kind == bus.InputTaken && e.Input == "" && (e.Work != nil || e.Continues)
	return out
}

// Request is a harness asking the owner.
type Request struct {
	ID      string
	Kind    bus.ApprovalKind
	Summary string // what is asked, for a person
	Detail  []byte // JSON, in the harness's own form
	// Questions is how many it asks, where that can be more than one. Conn.Respond divides its text among them with Answers.
	Questions int
}
