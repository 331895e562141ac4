package opencode

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// callLimit bounds the calls that one event leads to.
const callLimit = time.Minute

// api is what differs between the versions. Its methods are called with conn.mu held.
type api interface {
	// eventsPath is that of the server's event stream, and observe takes each of its events.
	eventsPath() string
	observe(ctx context.Context, event []byte)

	// open resumes the session with that id, or starts one if there is none, and gives its id and model.
	open(ctx context.Context, id, model string) (openID, openModel string, err error)
	addTools(ctx context.Context, server mcpServer) error
	models(ctx context.Context) ([]modelInfo, error)
	// rules gives the permissions of the default agent.
	rules(ctx context.Context) ([]rule, error)

	// send gives the session an input, which starts a run unless it is a steer.
	send(ctx context.Context, in *input) error
	// takeBack removes an input that no step has read. It is settled now, or by a later event.
	takeBack(ctx context.Context, in *input) error
	interrupt(ctx context.Context) error
	compact(ctx context.Context) error
	// permit answers a permission request. A denial has a reason.
	permit(ctx context.Context, r *request, denial string) error
	// answer answers a request's questions, or with no answers dismisses them.
	answer(ctx context.Context, r *request, answers []string) error
	recall(ctx context.Context, each func(text string)) error
}

// conn is one session of a server of its own.
//
// mu is held across calls of the server. So an event is never handled before the answer
// to the call that caused it, and the events, which come in one stream, tell all the rest.
type conn struct {
	*stdio.Pipe
	api api

	mu         sync.Mutex
	session    bus.Session
	models     []modelInfo
	unattended bool
	turn       *turn // nil while idle
	// unread are the inputs, ours or not, that the server has and no step has read.
	unread   []*input
	requests map[string]*request
	// granted is what the owner has allowed for the session.
	granted []rule
	// work says of each piece of background work whether it still runs.
	work map[string]bool

	server *server
}

type modelInfo struct {
	name   string // PROVIDER/MODEL
	sees   bool   // it takes images; OpenCode would give another model a note in their place
	window int64
}

func newConn(s *server, session bus.Session) *conn {
	c := &conn{Pipe: s.pipe, server: s, session: session, requests: map[string]*request{}, work: map[string]bool{}}
	if s.isV2 {
		c.api = &v2{conn: c, server: s}
	} else {
		c.api = &v1{conn: c, server: s}
	}
	return c
}

func (c *conn) open(ctx context.Context, spec harness.Spec) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.models, err = c.api.models(ctx)
	if err != nil {
		return err
	}
	if name := spec.Agent.Model; name != "" && c.model().name == "" {
		return fmt.Errorf("opencode has no model %q; `opencode models` lists them, and `%s` adds a provider", name, loginCommand)
	}
	rules, err := c.api.rules(ctx)
	if err != nil {
		return err
	}
	c.unattended, c.session.Promptless = spec.Agent.Unattended, spec.Agent.Unattended || freeShell(rules)
	if len(spec.MCP) > 0 {
		if err := c.api.addTools(ctx, mcpServer{Type: "local", Command: spec.MCP, Environment: spec.MCPEnv}); err != nil {
			return err
		}
	}
	c.session.ID, c.session.Model, err = c.api.open(ctx, spec.Session.ID, spec.Agent.Model)
	if err != nil {
		return err
	}
	return c.server.follow(ctx, c.api.eventsPath(), c.receive)
}

func (c *conn) receive(event []byte) {
	ctx, cancel := context.WithTimeout(context.Background(), callLimit)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.api.observe(ctx, event)
}

// must ends a session whose state is no longer known after err. Its next start looks at what is stored.
func (c *conn) must(err error) {
	if err != nil {
		c.Finish(err)
		c.Go(c.Abort)
	}
}

// model gives what is known of the session's model, if anything.
func (c *conn) model() modelInfo {
	for _, m := range c.models {
		if m.name == c.session.Model || strings.HasPrefix(c.session.Model, m.name+"#") {
			return m
		}
	}
	return modelInfo{}
}

// useModel notes the model that a step has called.
func (c *conn) useModel(provider, id string) {
	if name := provider + "/" + id; name != c.model().name && name != c.session.Model {
		c.session.Model = name
		c.Output(bus.Output{Kind: harness.SessionChanged})
	}
}

func (c *conn) Session() bus.Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session
}

func (c *conn) Capabilities() bus.Capabilities { return harness.AllCapabilities() }

func (c *conn) Submit(ctx context.Context, in harness.Input) (bus.Outcome, error) {
	images, err := stdio.Images(in)
	if err != nil {
		return "", err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch m := c.model(); {
	case c.turn == nil && in.SteerOnly:
		return "", harness.ErrIdle
	case c.turn != nil && c.turn.compaction:
		return "", harness.ErrBusy
	case len(images) > 0 && m.name != "" && !m.sees:
		return "", stdio.ErrBlind(m.name)
	}
	sent := &input{id: in.ID, text: in.Text, images: images, ours: true, steer: c.turn != nil}
	if err := c.api.send(ctx, sent); err != nil {
		if !refusedWith(err, http.StatusBadRequest) {
			c.must(err) // it may have been stored all the same
		}
		return "", err
	}
	c.unread = append(c.unread, sent)
	if sent.steer {
		return bus.Steered, nil
	}
	c.begin(in.ID)
	return bus.Started, nil
}

func (c *conn) Interrupt(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.turn == nil {
		return nil
	}
	c.turn.interrupted = true
	if c.turn.phase != running {
		return nil // the server would ignore it, so it is sent when the run starts
	}
	return c.api.interrupt(ctx)
}

// Compact implements harness.Compactor.
func (c *conn) Compact(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.turn != nil {
		return harness.ErrBusy
	}
	if err := c.api.compact(ctx); err != nil {
		return err
	}
	c.begin("")
	c.turn.compaction = true
	return nil
}

func (c *conn) Recall(ctx context.Context, _ int64, each func(string)) error {
	var texts []string
	c.mu.Lock()
	err := c.api.recall(ctx, func(text string) { texts = append(texts, text) })
	c.mu.Unlock()
	for _, text := range texts {
		each(text)
	}
	return err
}

// Background implements harness.Conn.
func (c *conn) Background(ctx context.Context) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, running := range c.work {
		if running {
			return true
		}
	}
	return c.Pipe.Background(ctx)
}
