// Package view is the full-screen side of the CLI: attach and top. It is linked
// into supercoded, which the CLI runs in its own place under client.ViewProgram.
package view

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	tea "charm.land/bubbletea/v2"

	"supercode/bus/client"
	"supercode/bus/home"
	"supercode/cmd/supercode/plain"
	"supercode/handlers/harness/all"
	"supercode/handlers/harness/caller"
	"supercode/handlers/harness/proc"
)

const exitFailed = 5

// Divert shows a view and exits, if that is what this process was started for.
func Divert() {
	if os.Args[0] != client.ViewProgram {
		return
	}
	if err := show(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "supercode:", plain.Text(err.Error()))
		os.Exit(exitFailed)
	}
	os.Exit(0)
}

func show(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	dir, err := home.Find()
	if err != nil {
		return err
	}
	// A view says for itself that the daemon is away, and nothing else may write to its screen.
	line := client.NewLine(dir, client.LineOptions{Say: func(string) {}, Hosted: proc.Guarded}).
		For(caller.Derive(all.Harnesses(), proc.Ancestors(), os.Getenv, nil))
	defer line.Close()
	switch {
	case len(args) == 1 && args[0] == "top":
		return showTop(ctx, line)
	case len(args) == 3 && args[0] == "attach":
		return showAttach(ctx, line, args[1], args[2] == "true")
	}
	return errors.New("supercode and supercoded are of different releases; install the two together")
}

// run shows a model until it quits. Each source sends it messages until its context ends.
func run(ctx context.Context, model tea.Model, sources ...func(ctx context.Context, send func(tea.Msg))) error {
	program := tea.NewProgram(model, tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithFPS(30))
	shown, hide := context.WithCancel(ctx)
	var sending sync.WaitGroup
	for _, source := range sources {
		sending.Go(func() { source(shown, program.Send) })
	}
	_, err := program.Run()
	hide()
	sending.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return err
}
