package main

import (
	"supercode/handlers/api/frontend"
	"supercode/handlers/api/turns"
)

// wireFrontend adds the protocol through which editors and `supercode attach` reach a runtime.
func (w *wiring) wireFrontend() {
	server := frontend.New(w.mux, frontend.Options{
		Home: w.dir, Store: w.store, Client: w.client, Cues: w.cues, Turns: w.apiTurns(), Host: w.host, Stopping: w.stopping,
	})
	w.prepare = append(w.prepare, server.Prepare)
	w.handle("frontend", server.Run)
}

// apiTurns is how the HTTP servers reach hosted agents.
func (w *wiring) apiTurns() turns.Turns {
	return turns.Turns{Home: w.dir, Store: w.store, Client: w.client, Cues: w.cues, Output: w.turns}
}
