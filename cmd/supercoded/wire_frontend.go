package main

import "supercode/handlers/api/frontend"

// wireFrontend adds the protocol through which editors and `supercode attach` reach a runtime.
func (w *wiring) wireFrontend() {
	server := frontend.New(w.mux, frontend.Options{
		Home: w.dir, Store: w.store, Client: w.client, Cues: w.cues, Turns: w.turns, Host: w.host, Stopping: w.stopping,
	})
	w.prepare = append(w.prepare, server.Prepare)
	w.handle("frontend", server.Run)
}
