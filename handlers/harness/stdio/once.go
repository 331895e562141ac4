package stdio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

// Once runs a command to its end, with prompt on its stdin, and gives what it printed.
func Once(ctx context.Context, launch proc.Launcher, command proc.Command, prompt string) (string, error) {
	var text []byte
	err := Filter(ctx, launch, command, []byte(Literal(prompt)), func(stdout io.Reader) (err error) {
		if text, err = io.ReadAll(io.LimitReader(stdout, bus.MaxBody+1)); len(text) > bus.MaxBody {
			text, err = nil, fmt.Errorf("%s printed more than %d MiB", command.Argv[0], bus.MaxBody>>20)
		}
		return err
	})
	return strings.TrimSpace(string(text)), cmp.Or(ctx.Err(), err)
}

// Filter runs a command to its end, with input on its stdin. It is stopped sooner if ctx ends or read fails.
func Filter(ctx context.Context, launch proc.Launcher, command proc.Command, input []byte, read func(stdout io.Reader) error) error {
	process, err := launch(command)
	if err != nil {
		return err
	}
	var feeding sync.WaitGroup
	defer feeding.Wait()
	defer context.AfterFunc(ctx, process.Stop)()
	feeding.Go(func() {
		_, _ = process.Stdin().Write(input) // it need not read it, and its exit status tells of a failure
		_ = process.Stdin().Close()
	})
	if err := read(process.Stdout()); err != nil {
		process.Stop()
		return errors.Join(err, Ignore(process.Stdout()))
	}
	<-process.Done()
	return process.Err()
}

// Ignore reads a process's output to its end, which releases the pipe.
func Ignore(stdout io.Reader) error {
	_, err := io.Copy(io.Discard, stdout)
	return err
}

// SummaryDir gives a directory that holds nothing but that file, so that no project's settings or files are in a summarizer's reach.
func SummaryDir(spec harness.Spec, name, content string) (string, error) {
	dir := filepath.Join(spec.Scratch, "supercode-summary")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return dir, home.WriteFile(filepath.Join(dir, name), []byte(content))
}
