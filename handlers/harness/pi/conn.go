package pi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// conn is a pi process in RPC mode.
//
// pi gives a prompt no id, and takes one for each call of its model. So at most one prompt
// is with pi at a time, and other inputs are held here until a tool has finished or the turn has.
type conn struct {
	*stdio.Pipe
	ready chan struct{} // closed once the session is known

	mu      sync.Mutex
	session bus.Session
	sees    bool      // its model takes images; pi leaves them out for one that does not
	window  int64     // its model's, in tokens
	turn    *bus.Turn // nil while idle
	held    []input
	sent    []input // the prompt that is with pi, until it is echoed
	// prompting lasts until pi has answered a prompt or a compaction; waitingTool is the dialog of the tool that waits for that.
	prompting   bool
	waitingTool string
	// working is true while pi runs, waits to retry, or compacts.
	working     bool
	interrupted bool
	untrusted   bool // see untrustedNotice
	dialogs     map[string]*dialog
}

type input struct {
	id, text string
	images   []stdio.Block
	// alone is set once an extension has refused it together with others.
	alone bool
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
		c.abort()
	}
	return nil
}

// abort first takes back a steer, which pi would keep for its next run.
func (c *conn) abort() {
	c.send(command{Type: "clear_queue"})
	c.send(command{Type: "abort"})
}

// Compact implements harness.Compactor.
func (c *conn) Compact(context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.turn != nil {
		return harness.ErrBusy
	}
	c.begin("")
	c.prompting = true
	c.send(command{Type: "compact"})
	return nil
}

// unfit says why a session that has started must not be used.
func (c *conn) unfit() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.untrusted:
		return fmt.Errorf("pi would skip the extensions and settings of %s, since you have not said whether you trust it; "+
			"run `pi` there and answer, or create the agent with `-- --approve` or `-- --no-approve`", c.session.Cwd)
	case c.session.Model == "":
		return errors.New("pi is logged out: it has no model; run `pi` and then /login, or give the agent a provider's key with --env")
	}
	return nil
}

func (c *conn) Recall(_ context.Context, offset int64, each func(string)) error {
	return harness.Recall(Harness{}, c.Session().Transcript, offset, each)
}

// Unfinished implements harness.Metered.
func (c *conn) Unfinished() bus.Turn {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.turn == nil {
		return bus.Turn{}
	}
	return bus.Turn{Tokens: c.turn.Tokens, Cost: c.turn.Cost}
}
