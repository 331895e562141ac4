package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/bus/sys/proc"
	"supercode/bus/turnlog"
	"supercode/handlers/authority"
	"supercode/handlers/control"
	"supercode/handlers/sessions/hosted"
	"supercode/handlers/sessions/keeper"
	"supercode/projections"
)

// wiring is the daemon and what its handlers share.
type wiring struct {
	*daemon
	mux     *service.Mux
	cues    *service.Cues
	turns   *turnlog.Log
	host    *hosted.Host
	control *control.Control
	terms   keeper.Terms
	// interrupted reports whether Ctrl-C has stopped the daemon.
	interrupted func() bool

	// greeters see each caller before its request is served, in order.
	greeters []func(context.Context, bus.Caller)
	// prepare runs in order, once the writer does and before any handler or client.
	prepare []func(context.Context) error
	// ready is closed when that is done.
	ready chan struct{}
	// stopping ends before any part is stopped.
	stopping context.Context
	group    group
}

// run builds the handlers, and runs them until one ends or ctx does.
func (d *daemon) run(ctx context.Context, report *report) error {
	stopping, beginStop := context.WithCancelCause(context.Background())
	defer beginStop(nil)
	w := &wiring{daemon: d, stopping: stopping, ready: make(chan struct{})}
	w.terms = keeperTerms(d.config, report.detached)
	w.interrupted = func() bool { return errors.Is(context.Cause(ctx), errInterrupted) }
	w.group.onStop(d.markStopped)
	w.group.onStop(beginStop)
	w.group.add("signals", func(part context.Context) error {
		select {
		case <-d.store.Damaged():
			return projections.ErrDamaged
		case <-ctx.Done():
		case <-part.Done():
		}
		return nil
	})
	w.group.add("listeners", func(part context.Context) error { return w.listen(part, report) })
	if err := w.build(); err != nil {
		return err
	}
	err := w.group.parts.Run()
	if err == nil {
		slog.Info("stopped")
	}
	return err
}

// markStopped tells waiting commands that this is no crash, so that they start
// no daemon. They look as soon as their connections close, so it comes first.
func (d *daemon) markStopped(cause error) {
	if cause != nil {
		return
	}
	if err := os.WriteFile(d.dir.Stopped(), nil, 0o600); err != nil {
		slog.Warn("a waiting command may start the daemon again", "error", err)
	}
}

// build adds the handlers in the order in which they stop.
func (w *wiring) build() (err error) {
	w.cues, err = service.NewCues(w.client.Conn())
	if err != nil {
		return err
	}
	w.turns, err = turnlog.Open(w.client.Conn(), w.dir)
	if err != nil {
		return err
	}
	w.closers = append(w.closers, w.turns.Close)
	w.mux = service.NewMux(w.client.Conn(), w.mayAdminister)
	w.mux.Greet = w.greet
	for _, feature := range []func() error{
		// A feature adds its routes, greeter, preparation and part.
		w.wireCommands,
		w.wireWorkers,
		w.wireQueries,
		w.wireHistory,
		w.wireStore,
		w.wireErase,
		w.wireRuntimes,
		w.wireChanges,
		w.wireControl,
		w.wireDelivery,
		w.wireNotify,
		w.wireAwake,
		w.wireFiles,
		w.wireLink,
		w.wireProvider,
		w.wireWeb,
	} {
		if err := feature(); err != nil {
			return err
		}
	}
	// These come last, since the others rely on them to the end.
	w.greeters = append(w.greeters, w.writer.Greet)

	w.group.add("runtimes", w.host.Run)
	w.wireFrontend() // its streams tell of the runtimes' end
	w.group.add("routes", func(ctx context.Context) error {
		<-ctx.Done()
		w.mux.Close()
		return nil
	})
	w.group.add("writer", w.writer.Run)
	return w.mux.Err()
}

// handle adds a handler that starts once the daemon is prepared. It is run even
// if that never happens, with its context ended, so that it always cleans up.
func (w *wiring) handle(name string, run func(context.Context) error) {
	w.group.add(name, func(ctx context.Context) error {
		select {
		case <-w.ready:
		case <-ctx.Done():
		}
		return run(ctx)
	})
}

// listen prepares the handlers, and only then lets other processes in.
func (w *wiring) listen(ctx context.Context, report *report) error {
	for _, prepare := range w.prepare {
		if err := prepare(ctx); err != nil {
			return err
		}
	}
	close(w.ready)
	if err := errors.Join(os.RemoveAll(w.dir.Stopped()), w.server.Listen()); err != nil {
		return err
	}
	slog.Info("started", "version", bus.Version, "pid", os.Getpid(), "events", w.server.Log().Last())
	defer time.AfterFunc(time.Second, releaseStartupMemory).Stop()
	report.finish(nil)
	return w.server.Serve(ctx)
}

// releaseStartupMemory gives back what only a start needs: its garbage, of which a replay
// leaves much and an idle daemon would keep for minutes, and the code that libraries run once.
func releaseStartupMemory() {
	debug.FreeOSMemory()
	proc.UnmapProgram()
}

func (w *wiring) greet(ctx context.Context, caller bus.Caller) {
	for _, greet := range w.greeters {
		greet(ctx, caller)
	}
}

func (w *wiring) mayAdminister(caller bus.Caller) error {
	_, err := projections.Query(w.store, func(v *projections.View) (bus.None, error) {
		return bus.None{}, authority.May(v, authority.Of(v, caller), authority.Administer, authority.Target{})
	})
	return err
}
