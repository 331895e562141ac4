package main

import (
	"time"

	"supercode/bus"
	"supercode/handlers/sessions/relay"
)

// wireRelay opens the door to Claude Code sessions that we do not host.
func (w *wiring) wireRelay() error {
	door, err := relay.New(relay.Options{
		Store: w.store, Client: w.client, Cues: w.cues, Base: w.base, IdleTimeout: time.Duration(w.config.IdleTimeout),
	})
	if err != nil {
		return err
	}
	w.doors[bus.RelayDoor] = door
	w.prepare = append(w.prepare, door.Recover)
	w.handle("relay", door.Run)
	return nil
}
