package world

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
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
