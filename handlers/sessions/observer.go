package sessions

import (
	"cmp"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/harness"
)

// maxToolResult bounds the part of a tool's result that is searched for mail.
const maxToolResult = 1 << 20

// Observer turns a conversation's events, live or from its transcript, into the few observations that bear on delivery.
type Observer struct {
	// ResultBytes is the harness's Info.ToolResultBytes.
	ResultBytes int
	// Fetching reports whether the session has just fetched mail, which a tool's result may show with no envelope.
	Fetching func() bool

	// heard is false from anything new in the conversation until the model's next output.
	heard bool
	// text is the model's latest, and speaking is true if nothing has followed it.
	text     string
	speaking bool
	lastTool bus.Tool
	calledAt time.Time
}

// Observe gives the observation that an event is, if it is one. The event has its At.
func (o *Observer) Observe(e harness.Event) (bus.Observation, bool) {
	seen := bus.Observation{At: e.At}
	switch e.Kind {
	case bus.TurnBegan:
		o.restart()
		seen.Kind, seen.Turn = bus.SawTurnBegin, &bus.Turn{}
	case bus.InputTaken:
		o.heard, o.speaking, o.text = false, false, ""
		seen.Kind, seen.Attempt, seen.Work, seen.Continues = bus.SawInput, e.Input, e.Work, e.Continues
		if e.Input == "" {
			seen.Mail = envelope.IDs(e.Text)
		}
	case harness.InputDropped:
		seen.Kind, seen.Attempt = bus.SawDropped, e.Input
	case harness.InputBlocked:
		seen.Kind, seen.Attempt, seen.Mail = bus.SawBlocked, e.Input, envelope.IDs(e.Text)
		seen.Reason = "its harness refused it: " + cmp.Or(e.Reason, "a hook blocked it")
	case bus.ToolEnded:
		return o.toolEnded(e)
	case bus.TextDelta, bus.ThinkingDelta, bus.ThinkingTitle, bus.ToolStarted, harness.ModelHeard:
		return o.modelOutput(e)
	case harness.ModelPaused:
		o.heard = false
		seen.Kind, seen.Pause = bus.SawPause, e.Pause
	case harness.WorkBegan:
		seen.Kind, seen.Work = bus.SawWorkBegin, e.Work
	case harness.WorkEnded:
		seen.Kind, seen.Work = bus.SawWorkEnd, e.Work
	case bus.TurnEnded:
		end := *e.End
		end.Text = bus.Clip(end.Text, bus.MaxBody)
		seen.Kind, seen.Turn, seen.LastTool = bus.SawTurnEnd, &end, o.calledAt
		o.restart()
	default:
		return seen, false
	}
	return seen, true
}

func (o *Observer) restart() { *o = Observer{ResultBytes: o.ResultBytes, Fetching: o.Fetching} }

func (o *Observer) modelOutput(e harness.Event) (bus.Observation, bool) {
	switch e.Kind {
	case bus.TextDelta:
		o.text, o.speaking = e.Text, true
	case bus.ToolStarted:
		o.speaking, o.lastTool, o.calledAt = false, *e.Tool, e.At
	}
	first := !o.heard
	o.heard = true
	return bus.Observation{Kind: bus.SawModel, At: e.At}, first
}

func (o *Observer) toolEnded(e harness.Event) (bus.Observation, bool) {
	result := e.Tool.Output
	if !strings.Contains(result, "</mail ") && !o.Fetching() {
		return bus.Observation{}, false
	}
	o.heard = false
	// The harness may have cut a longer one for its model, anywhere.
	shown := len(result) <= cmp.Or(o.ResultBytes, maxToolResult)
	return bus.Observation{Kind: bus.SawToolResult, At: e.At, Text: result}, shown
}

// LatestText is the last whole text of a transcript's running turn.
func (o *Observer) LatestText() string { return bus.Clip(o.text, bus.MaxBody) }

// Quiet gives the observation of a terminal that has been idle since then.
func (o *Observer) Quiet(since time.Time) bus.Observation {
	end := bus.Turn{Status: bus.TurnInterrupted, Error: "the turn that took it ended with no reply and no text"}
	if o.speaking {
		end = bus.Turn{Status: bus.TurnCompleted, Text: o.LatestText()}
	}
	seen := bus.Observation{Kind: bus.SawQuiet, At: since, Turn: &end, LastTool: o.calledAt}
	o.restart()
	return seen
}

// Silence gives the observation of a turn that has shown nothing since then.
func (o *Observer) Silence(since time.Time) bus.Observation {
	_, object := o.lastTool.About()
	call := bus.OneLine(o.lastTool.Name + " " + object)
	return bus.Observation{Kind: bus.SawSilence, At: since, Text: bus.Clip(call, bus.MaxSubject)}
}
