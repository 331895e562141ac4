// Package stdio is what the adapters share that talk to a harness in lines, on its stdin and stdout.
package stdio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"supercode/bus"
	"supercode/handlers/harness"
)

// Pipe is a running harness, and the events of its Conn.
type Pipe struct {
	*harness.Feed
	// Ended is closed once the last line was handled and Err is set.
	Ended chan struct{}

	process harness.Process
	closing atomic.Bool
	workers sync.WaitGroup

	mu     sync.Mutex
	outbox []byte
	wake   chan struct{}
}

// New wraps a process. Nothing moves until Run.
func New(process harness.Process) *Pipe {
	return &Pipe{Feed: harness.NewFeed(), Ended: make(chan struct{}), process: process, wake: make(chan struct{}, 1)}
}

// Run gives each line of output to receive, and at the end calls ended with the cause.
func (p *Pipe) Run(name string, receive func(line []byte), ended func(error)) {
	p.workers.Go(p.write)
	p.workers.Go(func() {
		_, err := harness.Lines(p.process.Stdout(), receive)
		p.process.Stop()
		if err != nil {
			err = fmt.Errorf("%s was ended: %w", name, err)
		}
		err = cmp.Or(err, p.process.Err(), errors.New(name+" ended with exit status 0"))
		if p.closing.Load() {
			p.Finish(nil)
		} else {
			p.Finish(err)
		}
		ended(err)
		close(p.Ended)
	})
}

// Go runs work that ends with the process. Close waits for it.
func (p *Pipe) Go(work func()) { p.workers.Go(work) }

// Send queues a line. It never blocks, so receive may call it while the harness is itself blocked on a write.
func (p *Pipe) Send(line []byte) error {
	select {
	case <-p.Ended:
		return cmp.Or(p.Err(), errors.New("the session has ended"))
	default:
	}
	p.mu.Lock()
	p.outbox = append(append(p.outbox, line...), '\n')
	p.mu.Unlock()
	select {
	case p.wake <- struct{}{}:
	default:
	}
	return nil
}

func (p *Pipe) write() {
	for {
		select {
		case <-p.Ended:
			return
		case <-p.wake:
		}
		p.mu.Lock()
		lines := p.outbox
		p.outbox = nil
		p.mu.Unlock()
		if _, err := p.process.Stdin().Write(lines); err != nil {
			p.process.Stop() // a harness that takes no input is of no use, and the reader says why
			return
		}
	}
}

// Output emits a step of a turn.
func (p *Pipe) Output(output bus.Output) { p.Emit(harness.Event{Output: output}) }

// Request emits bus.RequestRaised or bus.RequestClosed.
func (p *Pipe) Request(kind bus.OutputKind, request *harness.Request) {
	p.Emit(harness.Event{Output: bus.Output{Kind: kind}, Request: request})
}

// Background implements harness.Conn. These harnesses do not tell, but a command that its shell has left behind shows.
func (p *Pipe) Background(context.Context) bool { return p.process.HasOrphans() }

// Close implements harness.Conn.
func (p *Pipe) Close() error {
	p.closing.Store(true)
	p.process.Stop()
	p.workers.Wait()
	return nil
}

// Abort ends a session whose state is no longer known. Events ends as after a crash.
func (p *Pipe) Abort() {
	p.process.Stop()
	<-p.Ended
}

// Discard closes a pipe whose events nobody else will read.
func (p *Pipe) Discard() {
	_ = p.Close()
	for range p.Events() {
	}
}

// Once runs a command to its end, with prompt on its stdin, and gives what it printed.
func Once(ctx context.Context, launch harness.Launcher, command harness.Command, prompt string) (string, error) {
	process, err := launch(command)
	if err != nil {
		return "", err
	}
	var feeding sync.WaitGroup
	defer feeding.Wait()
	defer process.Stop()
	defer context.AfterFunc(ctx, process.Stop)()
	feeding.Go(func() {
		_, _ = io.WriteString(process.Stdin(), Literal(prompt)) // its exit status tells of a failure
		_ = process.Stdin().Close()
	})
	text, err := io.ReadAll(io.LimitReader(process.Stdout(), bus.MaxBody+1))
	if len(text) > bus.MaxBody {
		return "", fmt.Errorf("%s printed more than %d MiB", command.Argv[0], bus.MaxBody>>20)
	}
	<-process.Done()
	return strings.TrimSpace(string(text)), cmp.Or(ctx.Err(), err, process.Err())
}

// Literal keeps text from being run as a command, by putting an invisible word joiner before a leading / or $.
func Literal(text string) string {
	if start := strings.TrimLeft(strings.TrimSpace(text), "\ufeff \t\r\n"); strings.HasPrefix(start, "/") || strings.HasPrefix(start, "$") {
		return "\u2060" + text
	}
	return text
}

// Block is a piece of content, in the form that pi and ACP have in common.
type Block struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	MimeType string `json:"mimeType,omitempty"`
	Data     []byte `json:"data,omitempty"`
}

// Images reads an input's images. It refuses an empty input.
func Images(in harness.Input) ([]Block, error) {
	if strings.TrimSpace(in.Text) == "" && len(in.Images) == 0 {
		return nil, errors.New("the input is empty; give some text or an image")
	}
	var blocks []Block
	for _, image := range in.Images {
		data, err := harness.ReadImage(image)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, Block{Type: "image", MimeType: image.MediaType, Data: data})
	}
	return blocks, nil
}

// ErrBlind refuses an input whose images the harness would keep from that model.
func ErrBlind(model string) error {
	return bus.Errorf(bus.Unsupported, "the model %s takes no images; send the text alone, or use an agent with another model", model)
}

// ProcessSession names the session of a harness that does not tell its commands its id.
func ProcessSession(name, home string, host harness.Ancestor, getenv func(string) string) *bus.Session {
	return &bus.Session{Harness: name, ID: fmt.Sprintf("pid-%d-%d", host.PID, host.Start), Cwd: getenv("PWD"), Home: home, Process: host.Process}
}

// ProviderVariables are the prefixes of the model providers' variables, for a harness that can use any of them.
func ProviderVariables() []string {
	return []string{
		"ANTHROPIC_", "OPENAI_", "AZURE_OPENAI_", "GEMINI_", "GOOGLE_", "OPENROUTER_",
		"MISTRAL_", "GROQ_", "XAI_", "DEEPSEEK_", "CEREBRAS_",
	}
}

// Denial is the input that tells the model why a request was denied, where the answer itself has no room for that.
func Denial(reason string) string { return "Your user denied that request: " + reason }
