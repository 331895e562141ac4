package world

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
)

// Result is how a command ended.
type Result struct {
	Args           []string
	Stdout, Stderr string
	// Code is the exit status, or -1 if it was killed or could not start, which Stderr then explains.
	Code int
}

func (r Result) String() string {
	return fmt.Sprintf("%.300q exited %d\nstdout: %.4000s\nstderr: %.4000s", r.Args, r.Code, r.Stdout, r.Stderr)
}

// Err is nil after exit status 0.
func (r Result) Err() error {
	if r.Code != 0 {
		return fmt.Errorf("%s", r)
	}
	return nil
}

// Run runs supercode, for Patience at most.
func (w *World) Run(args ...string) Result { return w.Start(args...).Wait() }

// RunInput is Run with text on stdin.
func (w *World) RunInput(stdin string, args ...string) Result {
	cmd := w.Command(context.Background(), "supercode", args...)
	cmd.Stdin = strings.NewReader(stdin)
	return w.Background(cmd).Wait()
}

// JSON runs supercode with --json, and fails unless it exits 0.
func JSON[T any](w *World, args ...string) (T, error) {
	end := slices.Index(args, "--")
	if end < 0 {
		end = len(args)
	}
	result := w.Run(slices.Concat(args[:end], []string{"--json"}, args[end:])...)
	if err := result.Err(); err != nil {
		return *new(T), err
	}
	return Decode[T](result)
}

// Decode parses a command's stdout, whatever its exit status.
func Decode[T any](result Result) (T, error) {
	var value T
	if err := json.Unmarshal([]byte(result.Stdout), &value); err != nil {
		return value, fmt.Errorf("%w: %s", err, result)
	}
	return value, nil
}

// Start runs supercode in the background.
func (w *World) Start(args ...string) *Running {
	return w.Background(w.Command(context.Background(), "supercode", args...))
}

// Running is a command in the background.
type Running struct {
	Cmd            *exec.Cmd
	Stdout, Stderr Output
	// Done is closed when it has ended.
	Done <-chan struct{}
	code int
}

// Background starts a Command and collects its output. Close kills it if it still runs.
func (w *World) Background(cmd *exec.Cmd) *Running {
	done := make(chan struct{})
	r := &Running{Cmd: cmd, Done: done, code: -1}
	r.Stdout.done, r.Stderr.done = done, done
	cmd.Stdout, cmd.Stderr = &r.Stdout, &r.Stderr
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(&r.Stderr, err)
		close(done)
		return r
	}
	w.background.Store(r, nil)
	go func() {
		err := cmd.Wait()
		if r.code = cmd.ProcessState.ExitCode(); r.code < 0 {
			fmt.Fprintln(&r.Stderr, err)
		}
		w.background.Delete(r)
		close(done)
	}()
	return r
}

// Wait waits for the command's end, and kills it after Patience.
func (r *Running) Wait() Result {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	defer context.AfterFunc(ctx, r.Kill)()
	<-r.Done
	return Result{Args: r.Cmd.Args[1:], Stdout: r.Stdout.String(), Stderr: r.Stderr.String(), Code: r.code}
}

// Kill ends the command with SIGKILL, and waits.
func (r *Running) Kill() {
	if r.Cmd.Process != nil {
		_ = r.Cmd.Process.Kill()
	}
	<-r.Done
}

// background is the set of commands that still run.
type background struct{ sync.Map }

func (b *background) end() {
	for running := range b.Range {
		running.(*Running).Kill()
	}
}

// Output is what a command has written so far.
type Output struct {
	done <-chan struct{}

	mu    sync.Mutex
	text  bytes.Buffer
	grown chan struct{} // closed at the next write
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.grown != nil {
		close(o.grown)
		o.grown = nil
	}
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Await waits until the output contains text.
func (o *Output) Await(ctx context.Context, text string) error {
	for over := false; ; {
		o.mu.Lock()
		found := bytes.Contains(o.text.Bytes(), []byte(text))
		if o.grown == nil {
			o.grown = make(chan struct{})
		}
		grown := o.grown
		o.mu.Unlock()
		if found {
			return nil
		}
		if over {
			return fmt.Errorf("the command did not write %q, only: %s", text, o)
		}
		select {
		case <-grown:
		case <-o.done:
			over = true
		case <-ctx.Done():
			over = true
		}
	}
}
