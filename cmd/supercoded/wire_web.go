package main

import "supercode/handlers/api/web"

// wireWeb adds the owner's web page.
func (w *wiring) wireWeb() error {
	server := web.New(w.mux, web.Options{Home: w.dir, UserHome: w.base.UserHome, Client: w.client, Cues: w.cues, Turns: w.apiTurns()})
	w.prepare = append(w.prepare, server.Prepare)
	w.handle("web", server.Run)
	return nil
}
