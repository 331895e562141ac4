package main

import "supercode/handlers/history"

// wireHistory adds the route behind `supercode log`.
func (w *wiring) wireHistory() error {
	history.Reader{Store: w.store, Cues: w.cues, Events: w.server.Log(), Turns: w.turns}.Serve(w.mux)
	return nil
}
