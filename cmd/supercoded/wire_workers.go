package main

import "supercode/handlers/workers"

// wireWorkers adds spawning, and the commit at the end of a task.
func (w *wiring) wireWorkers() error {
	handler := workers.New(w.mux, workers.Options{Store: w.store, Client: w.client, Base: w.base})
	w.writer.Commit = handler.Commit
	w.prepare = append(w.prepare, handler.Recover)
	return nil
}
