package main

import "supercode/handlers/erase"

// wireErase adds `supercode erase`, which ends the daemon's run so that the next start can carry it out.
func (w *wiring) wireErase() error {
	w.group.add("erase", erase.New(w.mux, w.dir, w.server.Log(), w.store, w.erased).Run)
	return nil
}
