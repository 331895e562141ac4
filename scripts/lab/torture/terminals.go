//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"supercode/bus"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

// terminalAgent names the agent whose session is a harness's terminal UI.
func terminalAgent(harness string) string { return harness + "-terminal" }

// terminalSessions are one round's sessions in real terminals. The run never kills them in a storm.
type terminalSessions struct {
	// roots are the tmux servers and Codex's shared server.
	roots   []bus.Process
	closers []func() error
}

// open starts a harness's terminal UI, and gives its session the agent's name.
func (s *terminalSessions) open(w *world.World, harness string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*world.Patience)
	defer cancel()
	before := descendants()
	door, err := s.start(ctx, w, harness)
	if err != nil {
		return err
	}
	for _, p := range descendants() {
		if p.parent.parent == nil && !p.isDaemon() && !slices.ContainsFunc(before, p.is) {
			s.roots = append(s.roots, p.Process)
		}
	}
	// A command tells the daemon where to look for sessions.
	if err := w.Run("who").Err(); err != nil {
		return err
	}
	isOurs := func(p bus.Peer) bool {
		return p.Harness == harness && p.Door == door && p.State == bus.SessionIdle && p.Agent == ""
	}
	peers, err := world.Until(ctx, w, bus.ListPeers, bus.Who{}, func(peers []bus.Peer) bool { return slices.ContainsFunc(peers, isOurs) })
	if err != nil {
		return fmt.Errorf("the terminal of %s is not among %+v: %w", harness, peers, err)
	}
	return w.Run("name", peers[slices.IndexFunc(peers, isOurs)].Address, terminalAgent(harness)).Err()
}

// start gives the door that the session should have.
func (s *terminalSessions) start(ctx context.Context, w *world.World, harness string) (bus.Door, error) {
	start, door := terminal.Claude, bus.RelayDoor
	switch harness {
	case "claude-code":
	case "codex":
		stop, err := terminal.CodexServer(ctx, w)
		if err != nil {
			return "", err
		}
		s.closers = append(s.closers, func() error { stop(); return nil })
		start, door = terminal.Codex, bus.AppServerDoor
	default:
		return "", fmt.Errorf("only claude-code and codex take mail in a terminal, not %q", harness)
	}
	term, err := start(ctx, w, terminal.Options{})
	if err == nil {
		s.closers = append(s.closers, term.Close)
	}
	return door, err
}

// owns reports whether p belongs to a terminal.
func (s *terminalSessions) owns(p process) bool { return slices.Contains(s.roots, p.root().Process) }

// close may be called again.
func (s *terminalSessions) close() (err error) {
	for _, end := range slices.Backward(s.closers) {
		err = errors.Join(err, end())
	}
	*s = terminalSessions{}
	return err
}
