package main

import (
	"slices"
	"time"

	"supercode/handlers/delivery/mailer"
	"supercode/handlers/harness/all"
	"supercode/handlers/sessions/discovery"
	"supercode/handlers/sessions/relay"
)

// wireDelivery adds the mailer, and the sessions that the daemon does not host.
func (w *wiring) wireDelivery() error {
	relays, err := relay.New(relay.Options{
		Store: w.store, Client: w.client, Cues: w.cues, Base: w.base, IdleTimeout: time.Duration(w.config.IdleTimeout),
	})
	if err != nil {
		return err
	}
	terminals := discovery.New(w.mux, discovery.Options{
		Home: w.dir, Store: w.store, Client: w.client, Cues: w.cues, FindHarness: all.Find, Relay: relays, StallAfter: time.Duration(w.config.StallAfter),
	})
	m := mailer.New(w.mux, mailer.Options{
		Store: w.store, Client: w.client, Cues: w.cues, Host: w.host, Terminals: terminals, Listening: w.server.Listening,
	})
	w.greeters = append(w.greeters, terminals.Greet)
	// The machine hears of the restart before anything else can begin an attempt.
	w.prepare = append(slices.Insert(w.prepare, 0, m.Recover), relays.Recover, terminals.Prepare)
	w.handle("mailer", m.Run)
	w.handle("relay", relays.Run)
	w.handle("discovery", terminals.Run)
	return nil
}
