package world

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"sync"
)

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
	w.background.add(r)
	go func() {
		err := cmd.Wait()
		if r.code = cmd.ProcessState.ExitCode(); r.code < 0 {
			fmt.Fprintln(&r.Stderr, err)
		}
		w.background.remove(r)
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
type background struct {
	mu      sync.Mutex
	running []*Running
}

func (b *background) add(r *Running) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running = append(b.running, r)
}

func (b *background) remove(r *Running) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running = slices.DeleteFunc(b.running, func(other *Running) bool { return other == r })
}

func (b *background) end() {
	b.mu.Lock()
	running := slices.Clone(b.running)
	b.mu.Unlock()
	for _, r := range running {
		r.Kill()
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
