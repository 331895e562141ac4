package main

import (
	"context"

	"supercode/bus"
	"supercode/bus/service"
)

// serveStore adds the routes that the embedded server answers.
func (w *wiring) serveStore() {
	service.Handle(w.mux, bus.BusAccess, func(context.Context, bus.Caller, bus.None) (bus.Access, error) {
		return w.server.Access(), nil
	})
	service.Handle(w.mux, bus.BackUp, func(ctx context.Context, _ bus.Caller, backup bus.Backup) (bus.Backup, error) {
		return w.server.Backup(ctx, backup.Path)
	})
}
