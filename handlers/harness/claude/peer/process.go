package peer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

// Cue is the prompt that starts a send turn. The mail itself comes from the endpoint.
const Cue = "relay"

const (
	// maxContext is the size of history, in bytes, past which it is cleared. Every request carries all of it.
	maxContext = 48 << 10
	// turnSize is what a send adds to the history besides its text.
	turnSize = 1 << 10
	// closeGrace is how long a relay has to deal with what has reached it before it is stopped.
	closeGrace = 3 * time.Second
)

// Result is what SendMessage said. Success means only that the session's inbox has the message.
type Result struct {
	Success bool   `json:"success"`
	Message string `json:"message"`
	ID      string `json:"msg_id"`
}

// Throttled reports whether the burst limit kept the message from being sent.
func (r Result) Throttled() bool {
	return !r.Success && strings.Contains(r.Message, "Too many messages to this session")
}

// InDoubt reports whether a send that failed may arrive all the same. One that timed out
// lies in the socket of a suspended session, which reads it when it goes on.
func (r Result) InDoubt() bool {
	unconnected := strings.Contains(r.Message, "ENOENT") || strings.Contains(r.Message, "ECONNREFUSED")
	return !r.Success && strings.HasPrefix(r.Message, "Failed to send to uds:") && !unconnected
}

// Process is a running relay. Each send is Ready, Begin and Result, and sends must not overlap.
type Process struct {
	process proc.Child
	done    chan struct{}

	mu      sync.Mutex
	idle    chan struct{} // closed when no turn of ours runs
	turn    string        // the id of the line that began that turn
	result  chan Result   // of the latest send
	context int
}

// Start starts a relay, and does not wait for it.
func Start(launch proc.Launcher, config Config) (*Process, error) {
	command, err := config.command()
	if err != nil {
		return nil, err
	}
	process, err := launch(command)
	if err != nil {
		return nil, err
	}
	p := &Process{process: process, done: make(chan struct{}), idle: make(chan struct{}), turn: uuid.NewString()}
	p.write(`{"type":"control_request","request_id":%q,"request":{"subtype":"initialize"}}`, p.turn)
	go p.read()
	return p, nil
}

// write ignores a failure: the process is then ending, and the reader will say why.
func (p *Process) write(format string, args ...any) {
	fmt.Fprintf(p.process.Stdin(), format+"\n", args...)
}

func (p *Process) prompt(text string) {
	p.turn = uuid.NewString()
	p.write(`{"type":"user","uuid":%q,"message":{"role":"user","content":%q}}`, p.turn, text)
}

// PID is its process id.
func (p *Process) PID() int { return p.process.ID().PID }

// Done is closed when it has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Failed reports, once it is Done, whether it was killed or ended in an error.
func (p *Process) Failed() bool { return p.process.Err() != nil }

func (p *Process) ended() error {
	return fmt.Errorf("the relay's Claude Code ended: %w", cmp.Or(p.process.Err(), errors.New("it exited")))
}

// Ready waits until it has started, and has finished its last turn.
func (p *Process) Ready(ctx context.Context) error {
	p.mu.Lock()
	idle := p.idle
	p.mu.Unlock()
	_, err := await(ctx, p, idle)
	return err
}

// Begin starts a turn, in which it asks the endpoint what to send. size is about the length of that.
func (p *Process) Begin(size int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle, p.result = make(chan struct{}), make(chan Result, 1)
	p.context += turnSize + size
	p.prompt(Cue)
}

// Result waits for what came of that turn's call. After an error, the message may or may not have been sent.
func (p *Process) Result(ctx context.Context) (Result, error) {
	p.mu.Lock()
	result := p.result
	p.mu.Unlock()
	return await(ctx, p, result)
}

func await[T any](ctx context.Context, p *Process, ch <-chan T) (none T, _ error) {
	select {
	case value := <-ch:
		return value, nil
	case <-p.done:
		if len(ch) > 0 {
			return <-ch, nil
		}
		return none, p.ended()
	case <-ctx.Done():
		return none, fmt.Errorf("the relay's Claude Code did not answer: %w", ctx.Err())
	}
}

// Close lets it pass on the replies that have reached it, then ends it.
func (p *Process) Close() {
	p.process.Stdin().Close()
	select {
	case <-p.done:
	case <-time.After(closeGrace):
		p.process.Stop()
		<-p.done
	}
}

func (p *Process) read() {
	defer close(p.done)
	if _, err := harness.Lines(p.process.Stdout(), p.receive); err != nil {
		p.process.Stop()
	}
	<-p.process.Done()
}

// frame is a line of the relay's output.
type frame struct {
	Type     string `json:"type"`
	Response struct {
		RequestID string `json:"request_id"`
	} `json:"response"`
	// ToolResult is a Result, or a string if the call was denied or malformed.
	ToolResult json.RawMessage `json:"tool_use_result"`
	// Lines are those of ours that a finished turn answered, and Text its last words.
	Lines []string `json:"user_message_uuids"`
	Text  string   `json:"result"`
	Line  string   `json:"command_uuid"`
	State string   `json:"state"`
}

func (p *Process) receive(line []byte) {
	f := harness.Parse[frame](line)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.turn == "":
	case f.Type == "user" && len(f.ToolResult) > 0:
		var result Result
		if json.Unmarshal(f.ToolResult, &result) != nil {
			_ = json.Unmarshal(f.ToolResult, &result.Message)
		}
		p.report(result)
	case f.Response.RequestID == p.turn, f.Type == "result" && slices.Contains(f.Lines, p.turn),
		f.Line == p.turn && (f.State == "completed" || f.State == "cancelled"):
		p.report(Result{Message: "the relay's turn ended without a send: " + f.Text})
		if p.context > maxContext {
			p.context = 0
			p.prompt("/clear")
			return
		}
		p.turn = ""
		close(p.idle)
	}
}

// report never blocks. Only a send's first report is read.
func (p *Process) report(result Result) {
	select {
	case p.result <- result:
	default:
	}
}
