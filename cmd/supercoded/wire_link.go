package main

import "supercode/handlers/link"

// wireLink adds mail for other machines.
func (w *wiring) wireLink() error {
	linker, err := link.New(w.mux, w.dir, w.server.Log().ID(), w.store, w.client, w.cues)
	if err != nil {
		return err
	}
	w.prepare = append(w.prepare, linker.Prepare)
	w.handle("link", linker.Run)
	return nil
}
