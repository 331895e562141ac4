package main

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"

	"supercode/bus/service"
	"supercode/bus/sys/filewatch"
	"supercode/handlers/awake"
	"supercode/projections"
)

// wireFiles follows the files that others may delete under a running daemon: its programs and its home.
func (w *wiring) wireFiles() error {
	watcher := &filewatch.Watcher{}
	w.closers = append(w.closers, watcher.Close)
	w.group.add("programs", func(ctx context.Context) error { return w.programs.Follow(ctx, watcher) })
	w.group.add("home", func(ctx context.Context) error { return w.endWithHome(ctx, watcher) })
	return nil
}

// endWithHome ends the process once its home has been deleted, or moved. Its guardians and keepers then end their trees.
func (w *wiring) endWithHome(ctx context.Context, watcher *filewatch.Watcher) error {
	held, _ := os.Stat(w.dir.Lock()) // if it has gone already, the look below says so
	for cued := make(chan struct{}, 1); ; {
		if err := watcher.Watch(cued, string(w.dir)); err != nil {
			slog.Warn("the daemon will outlast its home, if that is deleted", "error", err)
		}
		if now, err := os.Stat(w.dir.Lock()); errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(held, now) {
			slog.Warn("the daemon ends, as its home has been deleted")
			os.Exit(0) // an orderly stop would write there, and so bring it back
		}
		if !service.Sleep(ctx, cued, 0) {
			return nil
		}
	}
}

// wireAwake adds keep_awake.
func (w *wiring) wireAwake() error {
	if w.config.KeepAwake {
		w.handle("awake", func(ctx context.Context) error {
			return awake.Run(ctx, w.cues, w.base.Launch, func() (bool, error) {
				return projections.Look(w.store, awake.Working)
			})
		})
	}
	return nil
}
