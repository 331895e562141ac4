package main

import (
	"time"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

// teamProbes are the commands and tools for tasks, for workers and for looking back.
func teamProbes() []probe {
	return []probe{
		{"`message reply --progress`", false, func(l *load) trial {
			return l.cli("message", "reply", l.openAsk(), "--as", "worker", "--progress", "Half done.")
		}},
		{"`message abandon`, an ask in a backlog", false, afresh(func(l *load) trial { return l.cli("message", "abandon", l.openAsk()) })},
		{"`message retry`, that ask", false, afresh(func(l *load) trial {
			id := l.openAsk()
			l.must("message", "abandon", id)
			return l.cli("message", "retry", id)
		})},
		{"`message send --interrupt`", false, command("message", "send", "hosted", "--interrupt", "--until", "delivered", "Stop.")},
		{"`message trusted`", false, command("message", "trusted")},
		{"`dismiss --all`", false, command("dismiss", "--all")},
		{"`agent show`, with a backlog", false, command("agent", "show", "stopped")},
		{"`agent update`, with a backlog", false, afresh(func(l *load) trial { return l.cli("agent", "update", "stopped", "--description", newName()) })},
		{"`agent compact`, with a long history", false, afresh(func(l *load) trial {
			l.must("message", "ask", "hosted", "Say something.")
			return l.cli("agent", "compact", "hosted")
		})},
		{"`agent handoff`, with a backlog", false, func(l *load) trial {
			return func() time.Duration {
				defer l.must("agent", "handoff", "stopped", "--to", "claude-code")
				return l.cli("agent", "handoff", "stopped", "--to", "codex")()
			}
		}},
		{"`agent spawn`, a task of 1 MiB", true, withWorker(func(l *load, name string) trial {
			return l.piping("agent", "spawn", name, "--harness", "claude-code")
		})},
		{"MCP `spawn_agent`, a task of 1 MiB, until its lead has answered", true, withWorker(func(l *load, name string) trial {
			spawn := model.Tool("spawn_agent", model.Spawn{Name: name, Task: l.body})
			return l.cli("message", "ask", "hosted", l.Model.Cue(model.Reply{MCP: spawn}))
		})},
		{"MCP `read_agent`, with a long history", false, func(l *load) trial { return l.tool("read_agent", toolInput{Name: "hosted"}, "hosted") }},
		{"MCP `stop_agent`", false, func(l *load) trial {
			stop := l.tool("stop_agent", toolInput{Name: "hosted"}, "hosted")
			return func() time.Duration {
				l.must("agent", "start", "hosted")
				return stop()
			}
		}},
		{"`log`, all of it", true, command("log")},
		{"`log --grep`, which nothing matches", true, command("log", "--grep", "needle[0-9]+")},
		{"`log --last 20`", false, command("log", "--last", "20")},
		{"`usage`", false, command("usage")},
		{"`wait`, for an agent at rest", false, command("wait", "hosted")},
		{"`web`", false, between(nil, []string{"web"}, []string{"web", "--off"})},
		{"`erase`, without `--yes`", true, func(l *load) trial { return l.cli("erase", l.big) }},
	}
}

// openAsk gives an ask that its plain mailbox has read, and not answered.
func (l *load) openAsk() string {
	id := l.sent(bus.Send{To: "worker", Body: "Do it.", Ask: true})
	call(l.site, bus.AckMessages, bus.Selection{As: "worker", IDs: []string{id}})
	return id
}

// withWorker gives a spawn a new name each time, and deletes the worker once it has answered.
func withWorker(spawn func(l *load, name string) trial) func(*load) trial {
	return func(l *load) trial {
		return func() (took time.Duration) {
			l.scoped(func() {
				name := newName()
				took = spawn(l, name)()
				must(world.Until(l.ctx, l.World, bus.FindPeer, bus.Target{Name: name}, func(p bus.Peer) bool { return p.State == bus.SessionIdle && p.Unread == 0 }))
				l.must("agent", "delete", name)
			})
			return took
		}
	}
}
