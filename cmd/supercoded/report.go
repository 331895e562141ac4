package main

import (
	"encoding/json"
	"log/slog"
	"os"
	"syscall"

	"supercode/bus"
	"supercode/bus/sys/home"
)

// report tells the CLI that started the daemon how the start goes.
type report struct {
	pipe *os.File // nil if nobody listens, and once the start is over
	// shared is the file in which other starters see the progress, once this daemon holds the lock.
	shared string
	// detached is true if a command or a keeper has started the daemon.
	detached bool
}

func progressFile(dir home.Dir) string { return dir.Path("starting") }

func (r *report) share(dir home.Dir) {
	r.shared = progressFile(dir)
	_ = os.Remove(r.shared)
}

func newReport(fd int) *report {
	if fd == 0 {
		return &report{}
	}
	syscall.CloseOnExec(fd)
	return &report{pipe: os.NewFile(uintptr(fd), "report"), detached: true}
}

func (r *report) progress(text string) {
	slog.Info(text)
	_ = os.WriteFile(r.shared, []byte(text), 0o600) // a start does not depend on it
	r.send(bus.StartupNote{Progress: text})
}

func (r *report) finish(err error) {
	_ = os.Remove(r.shared)
	note := bus.StartupNote{Ready: err == nil}
	if err != nil {
		note.Error = err.Error()
	}
	if r.send(note); r.pipe != nil {
		_ = r.pipe.Close()
		r.pipe = nil
	}
}

func (r *report) send(note bus.StartupNote) {
	if r.pipe != nil {
		// The CLI may have given up; the daemon is wanted all the same.
		_ = json.NewEncoder(r.pipe).Encode(note)
	}
}
