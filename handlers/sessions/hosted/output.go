package hosted

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"supercode/bus"
)

// output frames one agent's events as turns in stream TURNS.
type output struct {
	log     TurnLog
	mailbox string
	turn    *outputTurn // nil between turns
	thought thought
	// keeper, cursor and at name the event in hand. The cursor is zero while there is none.
	keeper bus.Process
	cursor int64
	at     time.Time
}

type outputTurn struct {
	bus.Turn
	// inputs are the ids of those that it has taken.
	inputs []string
	// engaged is false from TurnBegan to the first TurnEngaged.
	engaged bool
	// toolStarts is when each running tool began, by its id.
	toolStarts map[string]time.Time
}

// eventID gives an id of that many bytes, in hex, which every daemon derives alike from the event in hand.
func (o *output) eventID(size int) string {
	sum := sha256.Sum256(fmt.Append(nil, o.mailbox, o.keeper, o.cursor))
	return hex.EncodeToString(sum[:size])
}

func (o *output) add(out bus.Output) {
	out.At = o.at
	if o.cursor == 0 {
		out.At = time.Now().UTC()
	}
	if o.turn != nil {
		out.Turn = o.turn.ID
		if !o.turn.engaged && !slices.Contains([]bus.OutputKind{bus.TurnBegan, bus.Compacted}, out.Kind) {
			o.turn.engaged = true
			o.log.AppendAt(o.mailbox, o.cursor, bus.Output{Kind: bus.TurnEngaged, At: out.At, Turn: out.Turn})
		}
	}
	o.thought.follow(&out, func() string { return "th-" + o.eventID(8) })
	o.log.AppendAt(o.mailbox, o.cursor, out)
}

func (o *output) beginTurn(turn bus.Turn, input string) {
	o.turn = &outputTurn{Turn: turn, toolStarts: map[string]time.Time{}}
	o.add(bus.Output{Kind: bus.TurnBegan, Input: input})
}

func (o *output) takeInput(out bus.Output) {
	engaged := o.turn.engaged
	out.Joins = len(o.turn.inputs) > 0
	o.turn.inputs, o.turn.engaged = append(o.turn.inputs, out.Input), true
	o.add(out)
	o.add(bus.Output{Kind: bus.TurnEngaged, Input: out.Input, Joins: engaged})
}

// addStep gives a tool's end its duration, unless a wait for a person may be part of that.
func (o *output) addStep(out bus.Output, waitsForPerson bool) {
	switch {
	case o.turn == nil:
	case out.Kind == bus.ToolStarted && !waitsForPerson:
		o.turn.toolStarts[out.Tool.ID] = o.at
	case out.Kind == bus.ToolEnded:
		if began, timed := o.turn.toolStarts[out.Tool.ID]; timed {
			out.Tool = new(*out.Tool)
			out.Tool.Millis = o.at.Sub(began).Milliseconds()
			delete(o.turn.toolStarts, out.Tool.ID)
		}
	}
	o.add(out)
}

// endTurn ends the running turn, or else one that an earlier process left open.
func (o *output) endTurn(end bus.Turn) {
	if o.turn == nil {
		o.turn = &outputTurn{Turn: end, engaged: true}
	}
	o.add(bus.Output{Kind: bus.TurnEnded, End: &end})
	o.turn = nil
}
