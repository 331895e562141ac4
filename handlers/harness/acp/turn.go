package acp

import (
	"cmp"
	"errors"
	"strings"
	"sync"

	"supercode/bus"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// turn lasts while a session/prompt is outstanding.
type turn struct {
	end         bus.Turn
	interrupted bool
	// inputs are in the order sent. The one last prompted is proven taken once the model is heard, which sets underWay.
	inputs   []*input
	prompted *input
	underWay bool
	// opened is closed, by open, once the agent has stored the first input or never will.
	opened chan struct{}
	open   func()
	// followUp is a prompt that is owed before the turn may end.
	followUp string

	// text is the latest message, and speaking is true until something else follows it.
	text     strings.Builder
	message  string // its id, if the agent gives one
	speaking bool
	tools    map[string]*tool

	// compacts says of each of OpenCode's messages whether it is a compaction's, whose text summary gathers.
	compacts map[string]bool
	summary  strings.Builder

	// usage is that of the latest result. steps has that of each of OpenCode's steps, where its server tells.
	usage    bus.Tokens
	steps    map[string]bus.Tokens
	lastStep string
}

type input struct {
	id, text string
	steer    bool
	settled  bool
	message  string // OpenCode's id for it
}

// admit adds an input to the running turn, or to a new one.
func (c *conn) admit(in harness.Input) (*input, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	admitted := &input{id: in.ID, text: in.Text, steer: c.turn != nil}
	switch {
	case c.turn == nil && in.SteerOnly:
		return nil, harness.ErrIdle
	case c.turn == nil:
		opened := make(chan struct{})
		c.turn = &turn{
			prompted: admitted, tools: map[string]*tool{}, steps: map[string]bus.Tokens{}, compacts: map[string]bool{},
			opened: opened, open: sync.OnceFunc(func() { close(opened) }),
		}
		c.Output(bus.Output{Kind: bus.TurnBegan, Input: in.ID})
	case !c.can.Steer:
		return nil, errors.New(c.argv[0] + " cannot be steered; wait for its turn to end")
	}
	c.turn.inputs = append(c.turn.inputs, admitted)
	return admitted, nil
}

// prompt sends an admitted input. Its result is handled beside the reader, as that may take calls of its own.
func (c *conn) prompt(in *input, blocks []stdio.Block) {
	jsonrpc.Go(&c.peer, "session/prompt", params{Session: c.Session().ID, Prompt: blocks}, func(result promptResult, err error) {
		c.Go(func() {
			c.steering.Lock()
			defer c.steering.Unlock()
			c.takeBack()
			if next := c.returned(in, result, err); next != nil {
				c.prompt(next, []stdio.Block{{Type: "text", Text: next.text}})
			}
		})
	})
}

// returned takes a prompt's result, and gives a further one if the turn must go on.
func (c *conn) returned(in *input, result promptResult, err error) *input {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.turn
	t.end.Status, t.end.Error = bus.TurnCompleted, ""
	switch {
	case t.interrupted || result.StopReason == "cancelled":
		t.end.Status = bus.TurnInterrupted
	case err != nil:
		t.end.Status, t.end.Error = bus.TurnFailed, explain(err)
	case result.StopReason != "end_turn":
		t.end.Status, t.end.Error = bus.TurnFailed, "the agent stopped early: "+result.StopReason
	}
	// OpenCode names an error that befell the model's reply, by which time the prompt is stored.
	stored := c.keeps && (err == nil || harness.Parse[struct{ ErrorName string }](refusal(err).Data).ErrorName != "")
	if stored || err == nil && result.StopReason == "end_turn" {
		c.settle(in, bus.InputTaken)
	} else {
		c.settle(in, harness.InputDropped)
	}
	if t.count(result); t.end.Status == bus.TurnCompleted {
		c.compacted()
	}

	if t.followUp != "" && t.end.Status == bus.TurnCompleted {
		next := &input{text: t.followUp}
		t.inputs, t.prompted, t.followUp, t.speaking, t.underWay = append(t.inputs, next), next, "", false, false
		return next
	}
	c.withdrawRequests()
	for _, tool := range t.tools {
		c.endTool(tool, true)
	}
	c.turn, t.end.Text, t.end.Tokens = nil, t.text.String(), t.tokens()
	c.Output(bus.Output{Kind: bus.TurnEnded, End: &t.end})
	return nil
}

func (t *turn) count(result promptResult) {
	u := result.Usage
	usage := bus.Tokens{Input: u.InputTokens, Output: u.OutputTokens + u.ThoughtTokens}
	// Only the total shows whether the agent counts cached input apart.
	if u.TotalTokens > usage.Input+usage.Output {
		usage.Input += u.CachedReadTokens + u.CachedWriteTokens
	}
	t.usage = usage
	t.end.Tokens.Input += usage.Input
	t.end.Tokens.Output += usage.Output
}

// tokens takes the last step from the result, which may overtake the server's event.
func (t *turn) tokens() bus.Tokens {
	if len(t.steps) == 0 {
		return t.end.Tokens
	}
	t.steps[t.lastStep] = cmp.Or(t.steps[t.lastStep], t.usage)
	var sum bus.Tokens
	for _, step := range t.steps {
		sum.Input += step.Input
		sum.Output += step.Output
	}
	return sum
}

func (c *conn) settle(in *input, fate bus.OutputKind) {
	if in.settled {
		return
	}
	in.settled = true
	c.turn.open()
	if fate == bus.InputTaken && c.session.Transcript == "" {
		c.inputs = append(c.inputs, in.text)
	}
	c.Output(bus.Output{Kind: fate, Input: in.id, Text: in.text})
}
