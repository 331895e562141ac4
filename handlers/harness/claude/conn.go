package claude

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// conn is a Claude Code process that speaks stream-json.
type conn struct {
	*stdio.Pipe
	agent bus.Agent

	mu         sync.Mutex
	session    bus.Session
	turns      turns
	prompts    map[string]prompt
	awaited    map[string]func(response) // by the id of our control request
	background bool
	refusal    string // the error of the latest result, which is all that some failed starts say
}

// open starts Claude Code and waits until it takes input.
func open(ctx context.Context, spec harness.Spec, session bus.Session, args []string) (*conn, error) {
	argv := []string{
		program, "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose",
		"--include-partial-messages", "--replay-user-messages", "--permission-prompt-tool", "stdio",
	}
	env, args, err := withoutDeclinedKey(spec, args)
	if err != nil {
		return nil, err
	}
	process, err := spec.Launch(proc.Command{Argv: append(argv, args...), Env: env, Dir: session.Cwd})
	if err != nil {
		return nil, err
	}
	session.Process, session.Guardian = process.ID(), process.Guardian()
	c := &conn{Pipe: stdio.New(process), agent: spec.Agent, session: session, prompts: map[string]prompt{}, awaited: map[string]func(response){}}
	c.turns = newTurns(c.Emit)
	c.turns.meter.charged = savedTotal(session.Transcript)
	c.Run(program, c.receive, func(error) {})
	if err := c.initialize(ctx, env[keyVariable] != spec.Env[keyVariable]); err != nil {
		c.Discard()
		return nil, err
	}
	return c, nil
}

func (c *conn) initialize(ctx context.Context, keyDeclined bool) error {
	// The hook only looks. If it gets no answer, Claude Code goes on after the timeout.
	hooks := map[string][]callbacks{"UserPromptSubmit": {{IDs: []string{"prompt"}, Seconds: 5}}}
	greeting, err := c.call(ctx, control{Subtype: "initialize", Hooks: hooks})
	switch {
	case err != nil:
		return err
	case greeting.Error != "":
		return errors.New("claude refused to start: " + greeting.Error)
	case greeting.Body.Account.missing() && keyDeclined:
		return errors.New("claude is not logged in, and you have told it not to use this " + keyVariable + "; run `" + loginCommand + "`, or allow the key in its /config")
	case greeting.Body.Account.missing():
		return errors.New("claude is not logged in; run `" + loginCommand + "`, or create the agent with " + keyVariable + " set")
	}
	c.mu.Lock()
	c.session.Promptless = c.agent.Unattended || greeting.Body.Mode == bypassMode ||
		settingsOf(c.session.Home, c.session.Cwd, c.agent.Args).freeShell(c.agent.Args)
	c.session.Credential = greeting.Body.Account.String()
	if greeting.Body.Account.KeySource == keyVariable {
		c.turns.login = "supercode agent update " + c.agent.Name + " --refresh-env"
	}
	c.mu.Unlock()
	if c.agent.TerminalMode && !c.agent.Unattended && greeting.Body.Mode == "default" && harness.Option(c.agent.Args, modeOption) == "" {
		return c.useTerminalMode(ctx)
	}
	return nil
}

// useTerminalMode switches to auto mode unless a setting names a mode. Where auto mode is not on offer, Claude Code refuses, and a terminal would not have it either.
func (c *conn) useTerminalMode(ctx context.Context) error {
	settings, err := c.call(ctx, control{Subtype: "get_settings"})
	if err == nil && settings.Error == "" && settings.Body.Settings.Permissions.Mode == "" {
		_, err = c.call(ctx, control{Subtype: "set_permission_mode", Mode: "auto"})
	}
	return err
}

// request sends a control request. The caller holds mu, and so does then. If the process has ended, then is never called.
func (c *conn) request(request control, then func(response)) {
	id := uuid.NewString()
	c.awaited[id] = then
	_ = c.send(command{Type: "control_request", RequestID: id, Request: &request})
}

// call is request for the start, which waits for the answer.
func (c *conn) call(ctx context.Context, request control) (response, error) {
	answered := make(chan response, 1)
	c.mu.Lock()
	c.request(request, func(r response) { answered <- r })
	c.mu.Unlock()
	select {
	case r := <-answered:
		return r, nil
	case <-c.Ended:
		c.mu.Lock()
		defer c.mu.Unlock()
		if err := c.Err(); strings.Contains(err.Error(), c.refusal) {
			return response{}, err
		}
		return response{}, fmt.Errorf("%s: %w", c.refusal, c.Err())
	case <-ctx.Done():
		return response{}, fmt.Errorf("claude did not become ready: %w", context.Cause(ctx))
	}
}

func (c *conn) send(cmd command) error {
	line, err := bus.Encode(cmd)
	if err != nil {
		return err
	}
	return c.Send(line)
}

func (c *conn) receive(text []byte) {
	f, ok := harness.Decode[frame](text)
	if !ok {
		return // a wrapper script's own output
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case f.Type == "control_response":
		if then, ok := c.awaited[f.Response.RequestID]; ok {
			delete(c.awaited, f.Response.RequestID)
			then(f.Response)
		}
	case f.Type == "control_request":
		c.serve(f.RequestID, f.Request)
	case f.Type == "control_cancel_request":
		c.withdraw(f.RequestID)
	case f.Subtype == "background_tasks_changed":
		c.background = slices.ContainsFunc(f.Tasks, func(task backgroundTask) bool { return !task.Ambient })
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
	if id != now.ID {
		c.turns.meter.charged = spending{}
	}
	now.ID, now.Model = id, model
	now.Transcript, _ = Transcript(now.Home, now.Cwd, id)
	if now != c.session {
		c.session = now
		c.Output(bus.Output{Kind: harness.SessionChanged})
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
	images, err := stdio.Images(in)
	if err != nil {
		return "", err
	}
	var blocks content
	for _, image := range images {
		blocks = append(blocks, block{Type: "image", Source: source{"base64", image.MimeType, base64.StdEncoding.EncodeToString(image.Data)}})
	}
	if strings.TrimSpace(in.Text) != "" {
		blocks = append(blocks, block{Type: "text", Text: in.Text})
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

// Compact implements harness.Compactor.
func (c *conn) Compact(context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.turns.open {
		return harness.ErrBusy
	}
	if err := c.send(command{Type: "user", Message: &message{Role: "user", Content: content{{Type: "text", Text: "/compact"}}}}); err != nil {
		return err
	}
	c.turns.compact()
	return nil
}

func (c *conn) Recall(_ context.Context, offset int64, each func(text string)) error {
	session := c.Session()
	transcript, _ := Transcript(session.Home, session.Cwd, session.ID)
	return harness.Recall(Harness{}, transcript, offset, each)
}

func (c *conn) Background(context.Context) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.background || len(c.turns.work) > 0
}
