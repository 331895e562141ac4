package main

import "supercode/handlers/link"

// links adds mail for other machines.
func (w *wiring) links() error {
	linker, err := link.New(w.mux, w.dir, w.store, w.client, w.cues)
	if err != nil {
		return err
	}
	w.prepare = append(w.prepare, linker.Prepare)
	w.handle("link", linker.Run)
	return nil
}
