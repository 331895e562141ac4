package main

import (
	"fmt"

	"supercode/bus/sys/home"
	"supercode/handlers/harness"
	"supercode/handlers/harness/all"
	"supercode/handlers/sessions/hosted"
)

// wireChanges adds the routes that show and change an agent, and its fallback at a usage limit.
func (w *wiring) wireChanges() error {
	fallback, err := harness.CheckFallback(w.config.Fallback, all.Find)
	if err != nil {
		return fmt.Errorf("%s: %w", w.dir.Path(home.ConfigFile), err)
	}
	w.handle("fallback", hosted.NewChanger(w.mux, w.host, fallback).Run)
	return nil
}
