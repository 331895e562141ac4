package main

import (
	"context"

	"errors"
	"os"
	"time"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/handlers/control"
	"supercode/handlers/harness/all"
	"supercode/handlers/notify"
	"supercode/handlers/queries"
	"supercode/handlers/sessions/hosted"
)

// wireCommands adds the writer's routes, and has it name the machine and its owner.
func (w *wiring) wireCommands() error {
	w.writer.Listening = w.server.Listening
	w.writer.Serve(w.mux, w.client, all.Find)
	w.prepare = append(w.prepare, func(ctx context.Context) error {
		host, err := os.Hostname()
		return errors.Join(err, w.writer.Introduce(ctx, host, w.base.Login))
	})
	return nil
}

// wireQueries adds reads and waits.
func (w *wiring) wireQueries() error {
	queries.Serve(w.mux, w.store, w.cues, w.server.Listening)
	queries.Watcher{Store: w.store, Cues: w.cues, Log: w.server.Log()}.Serve(w.mux)
	queries.Roster{Store: w.store, Turns: w.turns, Client: w.client}.Serve(w.mux)
	return nil
}

// wireStore adds the routes that the embedded server answers.
func (w *wiring) wireStore() error {
	service.Handle(w.mux, bus.BusAccess, func(context.Context, bus.Caller, bus.None) (bus.Access, error) {
		return w.server.Access(), nil
	})
	service.Handle(w.mux, bus.BackUp, func(ctx context.Context, _ bus.Caller, backup bus.Backup) (bus.Backup, error) {
		return w.server.Backup(ctx, backup.Path)
	})
	return nil
}

// wireRuntimes adds the processes that the daemon hosts, and the door into them.
func (w *wiring) wireRuntimes() error {
	w.host = hosted.New(hosted.Options{
		Home: w.dir, Store: w.store, Client: w.client, Cues: w.cues, Turns: w.turns, Base: w.base,
		FindHarness: all.Find, Restored: w.restored, IdleTimeout: time.Duration(w.config.IdleTimeout), StallAfter: time.Duration(w.config.StallAfter),
		Terms: w.terms, MendPrograms: w.programs.Mend, KeepRunning: func() bool { return !w.control.EndsAgents() && !w.interrupted() },
	})
	w.host.Serve(w.mux)
	w.writer.Drain = w.host.Drain
	w.prepare = append(w.prepare, w.host.Recover, func(context.Context) error { return os.RemoveAll(w.dir.Restored()) })
	return nil
}

// wireControl adds the daemon's status and its stop.
func (w *wiring) wireControl() error {
	self := bus.Daemon{PID: os.Getpid(), Version: bus.Version, Home: string(w.dir), Since: time.Now().UTC()}
	w.control = control.New(w.mux, w.store, w.cues, self, w.server.Listening)
	w.group.add("control", w.control.Run)
	return nil
}

// wireNotify adds notify_command.
func (w *wiring) wireNotify() error {
	notifier, err := notify.New(w.store, w.cues, w.base, w.config.NotifyCommand, w.server.Listening)
	if err != nil {
		return err
	}
	w.handle("notify", notifier.Run)
	return nil
}
