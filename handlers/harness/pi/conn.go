package pi

import (
	"context"
	"encoding/json"
	"sync"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// conn is a pi process in RPC mode.
//
// pi loses one of two prompts that overlap, and keeps a steer that an interrupt
// has passed over for some later turn. So at most one prompt is with pi at a
// time, and other inputs are held here until a tool has finished or the turn has.
type conn struct {
	*stdio.Pipe
	ready chan struct{} // closed once the session is known

	mu      sync.Mutex
	session bus.Session
	sees    bool      // its model takes images; pi leaves them out for one that does not
	turn    *bus.Turn // nil while idle
	held    []input
	sent    []input // the prompt that is with pi, until it is echoed
	// prompting lasts until pi has answered a prompt; paused is the tool that waits for that.
	prompting bool
	paused    string
	// working is true while pi runs, waits to retry, or compacts.
	working     bool
	interrupted bool
	dialogs     map[string]*dialog
}

type input struct {
	id, text string
	images   []stdio.Block
}

func newConn(process proc.Child, session bus.Session) *conn {
	c := &conn{Pipe: stdio.New(process), ready: make(chan struct{}), session: session, dialogs: map[string]*dialog{}}
	c.Run(Name, c.receive, func(error) {})
	c.send(command{Type: "get_state"})
	return c
}

// send ignores a pi that has ended, which the end of Events reports.
func (c *conn) send(command command) {
	line, _ := json.Marshal(command)
	_ = c.Send(line)
}

func (c *conn) Session() bus.Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session
}

func (c *conn) Capabilities() bus.Capabilities { return Harness{}.Info().Capabilities }

func (c *conn) Submit(_ context.Context, in harness.Input) (bus.Outcome, error) {
	images, err := stdio.Images(in)
	if err != nil {
		return "", err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.turn == nil && in.SteerOnly {
		return "", harness.ErrIdle
	}
	if len(images) > 0 && !c.sees {
		return "", stdio.ErrBlind(c.session.Model)
	}
	c.held = append(c.held, input{id: in.ID, text: in.Text, images: images})
	if c.turn != nil {
		return bus.Steered, nil
	}
	c.begin(in.ID)
	c.prompt()
	return bus.Started, nil
}

func (c *conn) Interrupt(context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.turn != nil {
		c.interrupted = true
		c.withdrawDialogs()
		c.send(command{Type: "abort"})
	}
	return nil
}

func (c *conn) Recall(_ context.Context, offset int64, each func(string)) error {
	return harness.Recall(Harness{}, c.Session().Transcript, offset, each)
}
