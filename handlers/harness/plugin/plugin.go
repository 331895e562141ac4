// Package plugin is the door into a terminal whose harness has loaded a plug-in of ours, as pi and
// OpenCode do. The plug-in keeps an entry in a registry under the harness's home, and takes mail on a private socket.
package plugin

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

// Script is the other end of the door. It defines openDoor for a plug-in.
//
//go:embed door.js
var Script string

// Banner heads the file of a plug-in.
const Banner = "// Written by `supercode setup`, and removed by `supercode setup --undo`. It lets mail into this terminal.\n"

const (
	// greetingLimit is how long a terminal that runs takes to greet a caller.
	greetingLimit = 3 * time.Second
	// mailLife is how long after it was sent a terminal may still take an input.
	mailLife = 2 * time.Second
)

// Entry is a terminal's file in the registry.
type Entry struct {
	ID, Cwd, Transcript, Name, Model, Socket string
	PID                                      int
	State                                    bus.Activity
	Promptless, Switchable                   bool
	// Subagents are the ids of the sessions that work for this one.
	Subagents []string

	path string
}

func registry(harnessHome string) string { return filepath.Join(harnessHome, "supercode", "terminals") }

// Entries gives what the registry holds, of terminals that have ended too.
func Entries(harnessHome string) ([]Entry, error) {
	files, err := os.ReadDir(registry(harnessHome))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var entries []Entry
	for _, file := range files {
		entry := Entry{path: filepath.Join(registry(harnessHome), file.Name())}
		if home.ReadJSON(entry.path, &entry) == nil && harness.ValidID(entry.ID) {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

// Survey is the harness.Survey and harness.Injector of one home.
type Survey struct{ Harness, Home string }

// Paths implements harness.Survey.
func (s Survey) Paths() []string { return []string{registry(s.Home)} }

// Close implements harness.Survey.
func (Survey) Close() {}

// Sessions implements harness.Survey. It clears away what a terminal that was killed has left.
func (s Survey) Sessions(ctx context.Context) ([]harness.Sighting, error) {
	entries, err := Entries(s.Home)
	var found []harness.Sighting
	for _, e := range entries {
		process, err := proc.Find(e.PID)
		// The pid may be another process's by now, but then nobody listens.
		conn, dialErr := new(net.Dialer).DialContext(ctx, "unix", e.Socket)
		if dialErr == nil {
			conn.Close()
		}
		switch {
		case err != nil && unheard(dialErr):
			os.Remove(e.path)
			os.Remove(e.Socket)
			if dir := filepath.Dir(e.Socket); strings.HasPrefix(filepath.Base(dir), "supercode-") {
				os.Remove(dir) // it was made for the socket alone
			}
		case err == nil && !unheard(dialErr):
			found = append(found, harness.Sighting{Session: bus.Session{
				Harness: s.Harness, ID: e.ID, Name: e.Name, Cwd: e.Cwd, Home: s.Home, Transcript: e.Transcript, Model: e.Model,
				Process: process, Door: bus.PluginDoor, Socket: e.Socket, Steers: true, State: e.State,
				Promptless: e.Promptless, Switchable: e.Switchable,
			}})
		}
	}
	return found, err
}

func unheard(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist)
}

type mail struct {
	ID        string `json:"id"`
	Session   string `json:"session"`
	Text      string `json:"text"`
	SteerOnly bool   `json:"steerOnly"`
	Expires   int64  `json:"expires"` // in Unix milliseconds
}

// Deliver implements harness.Injector. It sends nothing until the terminal has shown that it runs.
func (Survey) Deliver(ctx context.Context, session bus.Session, in harness.Input) (bus.Outcome, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", session.Socket)
	if unheard(err) {
		return "", harness.ErrNoSession
	}
	if err != nil {
		return "", harness.ErrBusy
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	lines := bufio.NewReader(conn)
	_ = conn.SetReadDeadline(time.Now().Add(greetingLimit))
	if _, err := lines.ReadBytes('\n'); err != nil {
		return "", harness.ErrBusy
	}
	_ = conn.SetReadDeadline(time.Time{})
	var answer struct{ Outcome, Error string }
	err = json.NewEncoder(conn).Encode(mail{in.ID, session.ID, in.Text, in.SteerOnly, time.Now().Add(mailLife).UnixMilli()})
	if err == nil {
		err = json.NewDecoder(lines).Decode(&answer)
	}
	if err != nil {
		return "", fmt.Errorf("the terminal did not say whether it took the mail: %w", err)
	}
	switch answer.Outcome {
	case "started":
		return bus.Started, nil
	case "steered":
		return bus.Steered, nil
	case "idle":
		return "", harness.ErrIdle
	case "busy":
		return "", harness.ErrBusy
	case "gone":
		return "", harness.ErrNoSession
	}
	return "", fmt.Errorf("%s refused the mail: %s", session.Harness, answer.Error)
}
