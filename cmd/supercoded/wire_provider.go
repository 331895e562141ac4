package main

import (
	"supercode/handlers/api/provider"
	"supercode/handlers/harness/all"
)

// wireProvider adds the provider API.
func (w *wiring) wireProvider() error {
	server := provider.New(w.mux, provider.Options{
		Home: w.dir, Settings: w.config.Provider, Store: w.store, Client: w.client, Turns: w.apiTurns(), Base: w.base, FindHarness: all.Find,
	})
	w.prepare = append(w.prepare, server.Prepare)
	w.handle("provider", server.Run)
	return nil
}
