// Package link proves what becomes of mail between machines, each a scratch world on loopback.
package link

import (
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/linked"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func machine(t *testing.T, name, config string, harnesses ...string) *linked.Machine {
	t.Helper()
	m, err := linked.Name(world.ForTest(t, harnesses...), name, config)
	must.Pass(t, err)
	return m
}

func link(t *testing.T, hub *linked.Machine, leaves ...*linked.Machine) {
	t.Helper()
	t.Cleanup(func() { linked.Unwire(leaves...) })
	must.Pass(t, linked.Link(world.Context(t), hub, leaves...))
}

// trio is a hub and two leaves.
type trio struct{ hub, east, west *linked.Machine }

func newTrio(t *testing.T, config string) trio {
	n := trio{machine(t, "hub", config), machine(t, "east", config), machine(t, "west", config)}
	link(t, n.hub, n.east, n.west)
	return n
}

func (n trio) all() []*linked.Machine { return []*linked.Machine{n.hub, n.east, n.west} }

// exits runs a command that must end with that status and say those words.
func exits(t *testing.T, m *linked.Machine, status int, words string, args ...string) world.Result {
	t.Helper()
	result := m.Run(args...)
	if result.Code != status || !strings.Contains(result.Stdout+result.Stderr, words) {
		t.Fatalf("want status %d and %q on %s, but %v", status, words, m.Name, result)
	}
	return result
}

// mail runs a verb of `supercode message` that must end with that status.
func mail(t *testing.T, m *linked.Machine, status int, args ...string) bus.Progress {
	t.Helper()
	progress, err := world.Decode[bus.Progress](exits(t, m, status, "", slices.Concat([]string{"message"}, args, []string{"--json"})...))
	must.Pass(t, err)
	return progress
}

func inbox(t *testing.T, m *linked.Machine, as string) []bus.Message {
	t.Helper()
	return world.MustJSON[[]bus.Message](t, m.World, "message", "inbox", "--as", as)
}

// shows waits until those are the remote rows of `who`, a stale one with a ? after its name.
func shows(t *testing.T, m *linked.Machine, want ...string) {
	t.Helper()
	world.MustUntil(t, m.World, bus.ListPeers, bus.Who{All: true}, func(peers []bus.Peer) bool {
		var names []string
		for _, p := range peers {
			if p.Stale {
				p.Name += "?"
			}
			if p.Machine != "" {
				names = append(names, p.Name)
			}
		}
		return slices.Equal(names, want)
	})
}
