package claude

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/google/uuid"

	"supercode/bus"
	"supercode/handlers/harness"
)

const initializeID = "initialize"

// conn is a Claude Code process that speaks stream-json.
type conn struct {
	*harness.Feed
	process    harness.Process
	unattended bool
	// outbox lets the reader answer a request while a large input is still being written.
	outbox  chan command
	greeted chan greeting
	ended   chan struct{}
	workers sync.WaitGroup

	mu         sync.Mutex
	session    bus.Session
	turns      turns
	prompts    map[string]prompt
	background int
	closing    bool
	refusal    string // the error of the latest result, which is all that some failed starts say
}

// open starts Claude Code and waits until it takes input.
func open(ctx context.Context, spec harness.Spec, session bus.Session, args []string) (*conn, error) {
	argv := []string{
		program, "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose",
		"--include-partial-messages", "--replay-user-messages", "--permission-prompt-tool", "stdio",
	}
	process, err := spec.Launch(harness.Command{Argv: append(argv, args...), Env: spec.Env, Dir: session.Cwd})
	if err != nil {
		return nil, err
	}
	session.Process, session.Guardian = process.ID(), process.Guardian()
	c := &conn{
		Feed: harness.NewFeed(), process: process, unattended: spec.Agent.Unattended, session: session,
		outbox: make(chan command, 4096), greeted: make(chan greeting, 1), ended: make(chan struct{}),
		prompts: map[string]prompt{},
	}
	c.turns = turns{emit: c.Emit, tools: toolNames{}}
	c.outbox <- command{Type: "control_request", RequestID: initializeID, Request: &control{Subtype: "initialize"}}
	c.workers.Go(c.read)
	c.workers.Go(c.write)
	if err := c.awaitGreeting(ctx); err != nil {
		c.discard()
		return nil, err
	}
	return c, nil
}

func (c *conn) awaitGreeting(ctx context.Context) error {
	select {
	case g := <-c.greeted:
		if g.Error != "" {
			return errors.New("claude refused to start: " + g.Error)
		}
		if g.loggedOut() {
			return errors.New("claude is not logged in; run `claude auth login`, or create the agent with ANTHROPIC_API_KEY set")
		}
		return nil
	case <-c.ended:
		c.mu.Lock()
		defer c.mu.Unlock()
		if err := c.Err(); strings.Contains(err.Error(), c.refusal) {
			return err
		}
		return fmt.Errorf("%s: %w", c.refusal, c.Err())
	case <-ctx.Done():
		return fmt.Errorf("claude did not become ready: %w", context.Cause(ctx))
	}
}

func (c *conn) read() {
	defer close(c.ended)
	_, err := harness.Lines(c.process.Stdout(), c.receive)
	if err != nil {
		c.process.Stop()
	}
	<-c.process.Done()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closing:
		err = nil
	case err != nil:
	case c.process.Err() != nil:
		err = c.process.Err()
	default:
		err = errors.New("claude exited")
	}
	c.Finish(err)
}

func (c *conn) write() {
	encoder := json.NewEncoder(c.process.Stdin())
	encoder.SetEscapeHTML(false)
	for {
		select {
		case cmd := <-c.outbox:
			if encoder.Encode(cmd) != nil {
				return // the process is ending, and the reader will say why
			}
		case <-c.ended:
			return
		}
	}
}

func (c *conn) send(cmd command) error {
	select {
	case <-c.ended:
		return errors.New("claude has exited")
	default:
	}
	select {
	case c.outbox <- cmd:
		return nil
	default:
		return errors.New("claude has stopped reading its input; stop the agent and start it again")
	}
}

func (c *conn) receive(text []byte) {
	f, ok := harness.Decode[frame](text)
	if !ok {
		return // a wrapper script's own output
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case f.Type == "control_response" && f.Response.RequestID == initializeID:
		c.session.Promptless = c.unattended || f.Response.Response.Mode == bypassMode
		select {
		case c.greeted <- f.Response:
		default:
		}
	case f.Type == "control_request":
		c.raise(f.RequestID, f.Request)
	case f.Type == "control_cancel_request":
		c.withdraw(f.RequestID)
	case f.Subtype == "background_tasks_changed":
		c.background = len(f.Tasks)
	case f.Subtype == "init" && f.Parent == "":
		c.follow(f.SessionID, f.Model)
	case f.Type == "result" && f.IsError:
		c.refusal = f.failure()
	}
	c.turns.apply(&f)
}

// follow keeps the session current. Claude Code may move a transcript, as when it enters a worktree.
func (c *conn) follow(id, model string) {
	now := c.session
	if now.Home == "" || !harness.ValidID(id) {
		return
	}
	now.ID, now.Model = id, model
	now.Transcript, _ = Transcript(now.Home, now.Cwd, id)
	if now != c.session {
		c.session = now
		c.Emit(harness.Event{Output: bus.Output{Kind: harness.SessionChanged}})
	}
}

func (c *conn) Session() bus.Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session
}

func (c *conn) Capabilities() bus.Capabilities { return Harness{}.Info().Capabilities }

// Submit writes the input with the default priority, which waits for the
// running tool or the end of the text. In the latter case it starts the next turn.
func (c *conn) Submit(_ context.Context, in harness.Input) (bus.Outcome, error) {
	var blocks content
	for _, image := range in.Images {
		data, err := os.ReadFile(image.Path)
		if err != nil {
			return "", fmt.Errorf("an image cannot be read: %w", err)
		}
		blocks = append(blocks, block{Type: "image", Source: source{"base64", image.MediaType, base64.StdEncoding.EncodeToString(data)}})
	}
	if strings.TrimSpace(in.Text) != "" {
		blocks = append(blocks, block{Type: "text", Text: in.Text})
	}
	if len(blocks) == 0 {
		return "", errors.New("the input is empty; give some text or an image")
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if in.SteerOnly && !c.turns.open {
		return "", harness.ErrIdle
	}
	id := uuid.NewString()
	if err := c.send(command{Type: "user", UUID: id, Literal: true, Message: &message{Role: "user", Content: blocks}}); err != nil {
		return "", err
	}
	return c.turns.submit(line{uuid: id, input: in.ID, text: in.Text}), nil
}

func (c *conn) Interrupt(context.Context) error {
	return c.send(command{Type: "control_request", RequestID: uuid.NewString(), Request: &control{Subtype: "interrupt", CancelQueued: true}})
}

func (c *conn) Recall(_ context.Context, offset int64, each func(text string)) error {
	session := c.Session()
	transcript, _ := Transcript(session.Home, session.Cwd, session.ID)
	return harness.Recall(Harness{}, transcript, offset, each)
}

func (c *conn) Background(context.Context) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.background > 0
}

func (c *conn) Close() error {
	c.mu.Lock()
	c.closing = true
	c.mu.Unlock()
	c.process.Stop()
	c.workers.Wait()
	return nil
}

// discard closes a conn whose events nobody else will read.
func (c *conn) discard() {
	c.Close()
	for range c.Events() {
	}
}
