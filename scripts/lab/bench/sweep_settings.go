package main

import (
	"slices"
	"time"

	"supercode/bus"
	"supercode/scripts/lab/linked"
	"supercode/scripts/lab/world"
)

// settingProbes are the commands that change keys or links. Each leaves them as it found them.
func settingProbes() []probe {
	create, revoke := []string{"provider", "key", "create", "passing"}, []string{"provider", "key", "revoke", "passing"}
	listen, leave := []string{"link", "listen", "127.0.0.1:0"}, []string{"link", "leave"}
	return []probe{
		{"`provider key create`", false, between(nil, create, revoke)},
		{"`provider key revoke`", false, between(create, revoke, nil)},
		{"`link listen`", false, between(nil, listen, leave)},
		{"`link invite`", false, between(listen, []string{"link", "invite", "far"}, leave)},
		{"`link join`", false, func(l *load) trial {
			hub := l.farMachine()
			hub.must(listen...)
			name := call(l.site, bus.DaemonStatus, bus.None{}).Machine
			return func() time.Duration {
				defer hub.must("link", "revoke", name)
				defer l.must(leave...)
				return l.cli("link", "join", must(world.JSON[bus.Invitation](hub.World, "link", "invite", name)).Token)()
			}
		}},
		{"`link allow`, a name with a backlog", false, withLeaf(func(l *load, far *site) time.Duration {
			defer l.must(leave...)
			return l.cli("link", "allow", "far", "worker")()
		})},
		{"`link revoke`, with 10,000 waiting", true, withLeaf(func(l *load, far *site) time.Duration {
			defer l.must(leave...)
			l.owe(far)
			return l.cli("link", "revoke", "far")()
		})},
		{"`link leave`, with 10,000 waiting", true, withLeaf(func(l *load, far *site) time.Duration {
			l.owe(far)
			return l.cli(leave...)()
		})},
	}
}

// between times a command, with one before it and one after it that do not count.
func between(before, args, after []string) func(*load) trial {
	return func(l *load) trial {
		return func() time.Duration {
			if before != nil {
				l.must(before...)
			}
			if after != nil {
				defer l.must(after...)
			}
			return l.cli(args...)()
		}
	}
}

func (l *load) farMachine() *site {
	return l.siteIn(must(linked.Name(l.newWorld(), "far", "")).World)
}

// withLeaf makes the load the hub of a new machine, far, for each trial.
func withLeaf(work func(l *load, far *site) time.Duration) func(*load) trial {
	return func(l *load) trial {
		return func() (took time.Duration) {
			l.scoped(func() {
				far, name := l.farMachine(), call(l.site, bus.DaemonStatus, bus.None{}).Machine
				leaf := &linked.Machine{World: far.World, Name: "far"}
				defer linked.Unwire(leaf)
				check(linked.Link(l.ctx, &linked.Machine{World: l.World, Name: name}, leaf))
				took = work(l, far)
			})
			return took
		}
	}
}

// owe leaves a backlog of mail waiting for far, which it stops.
func (l *load) owe(far *site) {
	far.create("reader")
	far.must("link", "allow", call(l.site, bus.DaemonStatus, bus.None{}).Machine, "reader")
	must(world.Until(l.ctx, l.World, bus.ListPeers, bus.Who{}, func(peers []bus.Peer) bool {
		return slices.ContainsFunc(peers, func(p bus.Peer) bool { return p.Address == "sc:far:agent:reader" })
	}))
	check(far.StopDaemon())
	sender := newName()
	l.create(sender)
	l.fill(backlog/l.fraction, bus.Send{As: sender, To: "reader@far", Body: "Hello."})
}
