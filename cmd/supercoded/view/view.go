// Package view is the full-screen side of the CLI: attach and top. It is linked
// into supercoded, which the CLI runs in its own place under client.ViewProgram.
package view

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"

	tea "charm.land/bubbletea/v2"

	"supercode/cmd/supercode/process"
)

// Show shows the view that args name.
func Show(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A view says for itself that the daemon is away, and nothing else may write to its screen.
	line, err := process.Line(func(string) {})
	if err != nil {
		return err
	}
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
