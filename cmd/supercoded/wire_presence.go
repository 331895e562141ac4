package main

import (
	"supercode/bus"
	"supercode/handlers/harness/all"
	"supercode/handlers/sessions/discovery"
)

// wirePresence finds the sessions that we do not host, and guards the doors into them. It comes after those doors.
func (w *wiring) wirePresence() error {
	p := discovery.New(w.mux, discovery.Options{Store: w.store, Client: w.client, Cues: w.cues, FindHarness: all.Find})
	w.doors[bus.AppServerDoor] = p.Guard(p.AppServer())
	w.doors[bus.RelayDoor] = p.Guard(w.doors[bus.RelayDoor])
	w.greeters = append(w.greeters, p.Greet)
	w.prepare = append(w.prepare, p.Prepare)
	w.handle("presence", p.Run)
	return nil
}
