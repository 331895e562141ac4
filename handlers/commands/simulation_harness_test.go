package commands

import (
	"fmt"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/harness"
)

// The texts with which the simulated model ends a turn.
const (
	privateText = "PRIVATE"
	interimText = "I will report"
	resultText  = "the result"
	// refusedWord in a text makes the simulated hook refuse it.
	refusedWord = "REFUSED"
)

// simInput is one input of a conversation, or a tool's result.
type simInput struct {
	attempt, text string
	ids           []string // of the deliveries that it shows whole
	repeats       int      // how many of those, at the start, are marked as repeats
	fetched       bool
	private       bool
	// work is what it tells the end of.
	work *simWork
}

type simWork struct {
	id      string
	asks    []string
	private bool
}

type simTurn struct {
	asks    []string
	private bool
	// owes is true from an input until the model has taken it.
	owes bool
}

// simHarness is a harness with its model. It knows nothing of the machine, and is what the machine's receipts are checked against.
type simHarness struct {
	hosted, alive, suspended, limited bool

	queue        []simInput // accepted, and not yet in the conversation
	conversation []simInput
	// saved is how much of the conversation is on disk, and heard how much of it the model has taken.
	saved, heard int
	turn         *simTurn
	// cut is the turn that a limit or a kill has ended, and that the next carries on.
	cut   *simTurn
	work  []simWork
	works int

	// events is a hosted harness's pipe, or a terminal's transcript.
	events []harness.Event
	// read has every delivery that the model has ever taken.
	read map[string]bool
	// blocked has those that the hook has ever refused.
	blocked map[string]bool
	// isAsk tells the asks among them.
	isAsk func(id string) bool
	emit  func(harness.Event) harness.Event
}

func (h *simHarness) running() bool { return h.alive && !h.suspended }

func (h *simHarness) say(event harness.Event) {
	event.Cursor = int64(len(h.events) + 1)
	h.events = append(h.events, h.emit(event))
}

func (h *simHarness) tell(kind bus.OutputKind) { h.say(harness.Event{Output: bus.Output{Kind: kind}}) }

func (h *simHarness) about(kind bus.OutputKind, in simInput) harness.Event {
	event := harness.Event{Output: bus.Output{Kind: kind, Text: in.text}}
	if h.hosted {
		event.Input = in.attempt
	}
	if in.work != nil {
		event.Work = &bus.Work{ID: in.work.id}
	}
	return event
}

func (h *simHarness) begin() {
	if h.turn == nil {
		h.turn = &simTurn{}
		if h.cut != nil {
			h.turn.asks = h.cut.asks
		}
		h.cut = nil
		h.tell(bus.TurnBegan)
	}
}

// take moves the oldest accepted input into the conversation, unless the hook refuses it.
func (h *simHarness) take() bool {
	if !h.running() || len(h.queue) == 0 {
		return false
	}
	in := h.queue[0]
	h.queue = h.queue[1:]
	if strings.Contains(in.text, refusedWord) {
		for _, id := range in.ids {
			h.blocked[id] = true
		}
		h.say(h.about(harness.InputBlocked, in))
		return true
	}
	h.begin()
	h.conversation, h.turn.owes = append(h.conversation, in), true
	h.say(h.about(bus.InputTaken, in))
	return true
}

// request has the model take the conversation, or refuse it at its limit.
func (h *simHarness) request() bool {
	if !h.running() || h.turn == nil || !h.turn.owes {
		return false
	}
	if h.limited {
		h.cut = h.turn
		h.end(bus.Turn{Status: bus.TurnFailed, Error: "429", Pause: &bus.Pause{Kind: bus.UsageLimit}})
		return true
	}
	for _, in := range h.conversation[h.heard:] {
		h.turn.private = h.turn.private || in.private || in.work != nil && in.work.private
		if in.work != nil {
			h.turn.asks = append(h.turn.asks, in.work.asks...)
		}
		for _, id := range in.ids[in.repeats:] {
			if h.isAsk(id) {
				h.turn.asks = append(h.turn.asks, id)
			}
		}
		for _, id := range in.ids {
			h.read[id] = true
		}
	}
	h.heard, h.turn.owes = len(h.conversation), false
	h.tell(harness.ModelHeard)
	return true
}

func (h *simHarness) acting() bool { return h.running() && h.turn != nil && !h.turn.owes }

func (h *simHarness) beginWork() bool {
	if !h.acting() {
		return false
	}
	h.works++
	work := simWork{id: fmt.Sprint("w", h.works), asks: slices.Clone(h.turn.asks), private: h.turn.private}
	h.work = append(h.work, work)
	h.say(harness.Event{Output: bus.Output{Kind: harness.WorkBegan}, Work: &bus.Work{ID: work.id, Kind: bus.CommandWork}})
	return true
}

// endWork ends the oldest work. Some harnesses tell their model, and some do not.
func (h *simHarness) endWork(announced bool) bool {
	if !h.running() || len(h.work) == 0 {
		return false
	}
	work := h.work[0]
	h.work = h.work[1:]
	h.say(harness.Event{Output: bus.Output{Kind: harness.WorkEnded}, Work: &bus.Work{ID: work.id}})
	if announced {
		h.queue = append(h.queue, simInput{text: "it has ended", work: &work})
	}
	return true
}

// showResult gives the model a tool's result, of which the harness may have cut the end.
func (h *simHarness) showResult(text string) {
	h.conversation, h.turn.owes = append(h.conversation, simInput{text: text, ids: envelope.IDs(text), fetched: true}), true
	h.say(harness.Event{Output: bus.Output{Kind: bus.ToolEnded, Tool: &bus.Tool{Output: text}}})
}

// finish ends the turn with a text that says whether it may be passed on, and for which asks it is too early.
func (h *simHarness) finish() bool {
	if !h.acting() {
		return false
	}
	text := resultText
	for _, work := range h.work {
		text += " " + interimText + " " + strings.Join(work.asks, " ")
	}
	if h.turn.private {
		text = privateText
	}
	h.end(bus.Turn{Status: bus.TurnCompleted, Text: text})
	return true
}

func (h *simHarness) end(turn bus.Turn) {
	h.turn = nil
	h.say(harness.Event{Output: bus.Output{Kind: bus.TurnEnded, End: &turn}})
}

// drop discards what a turn has accepted and not taken. A terminal does not say so.
func (h *simHarness) drop() {
	for _, in := range h.queue {
		if h.hosted && in.attempt != "" {
			h.say(h.about(harness.InputDropped, in))
		}
	}
	h.queue = nil
}

func (h *simHarness) interrupt() bool {
	if !h.running() || h.turn == nil {
		return false
	}
	h.drop()
	h.end(bus.Turn{Status: bus.TurnInterrupted})
	return true
}

// kill ends the process. A hosted one may lose what it had not saved.
func (h *simHarness) kill(forgets bool) {
	if forgets {
		h.conversation = h.conversation[:h.saved]
		h.heard = min(h.heard, h.saved)
	}
	h.alive, h.suspended, h.queue, h.turn, h.cut, h.work, h.saved = false, false, nil, nil, nil, nil, len(h.conversation)
}
