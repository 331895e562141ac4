package main

import (
	"os"
	"path/filepath"
	"strconv"
	"time"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

func commandProbes() []probe {
	everything := strconv.Itoa(2 * backlog)
	setup, undo := []string{"setup"}, []string{"setup", "--undo"}
	return []probe{
		{"`message send`, 1 MiB", true, func(l *load) trial { return l.piping("message", "send", "sink") }},
		{"`message reply`, 1 MiB", true, func(l *load) trial { return l.piping("message", "reply", l.big, "--as", "sink") }},
		{"`message ask --no-wait`, 1 MiB", true, func(l *load) trial { return l.piping("message", "ask", "sink", "--no-wait") }},
		{"`message wait`, an answer of 1 MiB", true, func(l *load) trial { return l.cli("message", "wait", l.asked) }},
		{"`message show`, 1 MiB", true, func(l *load) trial { return l.cli("message", "show", l.big) }},
		{"`message thread`, 10,000 messages", true, func(l *load) trial { return l.cli("message", "thread", l.threaded) }},
		{"`message inbox --peek`, all of 10,000", true, command("message", "inbox", "--as", "worker", "--peek", "--limit", everything)},
		{"`message inbox`, all of 10,000", true, func(l *load) trial {
			l.create("reader")
			return l.reading("reader", backlog/l.fraction)
		}},
		{"`status`, 10,000 queued messages", true, command("status")},
		{"`doctor`, with those to look at", true, func(l *load) trial {
			return timed(func() { must(world.Decode[[]struct{}](l.Run("doctor", "--json"))) })
		}},

		{"`message send` to a backlog of 10,000", false, command("message", "send", "worker", "One more.")},
		{"`message send --queue` to an agent's backlog", false, command("message", "send", "stopped", "--queue", "One more.")},
		{"`message reply` in a thread of 10,000", false, func(l *load) trial { return l.cli("message", "reply", l.threaded, "--as", "worker", "Done.") }},
		{"`message inbox --all --peek --limit 5`", false, command("message", "inbox", "--as", "worker", "--all", "--peek", "--limit", "5")},
		{"`message cancel`, the last of a backlog", false, afresh(func(l *load) trial {
			return l.cli("message", "cancel", l.sent(bus.Send{To: "stopped", Body: "Never mind.", Queue: true}))
		})},
		{"`message release` on a backlog", false, command("message", "release", "stopped")},
		{"`message watch`, from a send to its line", false, (*load).watching},
		{"`who --all`", false, command("who", "--all")},
		{"`whoami`", false, command("whoami")},
		{"`agent list`", false, command("agent", "list")},
		{"`agent create`", false, afresh(func(l *load) trial { return l.cli("agent", "create", newName()) })},
		{"`agent rename`, with a backlog", false, func(l *load) trial {
			return func() time.Duration {
				defer l.must("agent", "rename", "renamed", "worker")
				return l.cli("agent", "rename", "worker", "renamed")()
			}
		}},
		{"`agent delete`, with 10,000 unread", true, afresh(func(l *load) trial {
			name := newName()
			l.create(name)
			l.fill(backlog/l.fraction, bus.Send{As: "lead", To: name, Body: "Hello."})
			return l.cli("agent", "delete", name)
		})},
		{"`agent reset`, with a backlog", false, command("agent", "reset", "stopped")},
		// These come before any Claude Code has run: setup waits while one holds the lock on its settings.
		{"`setup`", false, between(nil, setup, undo)},
		{"`setup --undo`", false, between(setup, undo, nil)},
		{"`agent start`, with a long history", false, afresh(func(l *load) trial {
			l.must("agent", "stop", "hosted")
			return l.cli("agent", "start", "hosted")
		})},
		{"`agent stop`", false, afresh(func(l *load) trial {
			l.must("agent", "start", "hosted")
			return l.cli("agent", "stop", "hosted")
		})},
		{"`agent endpoint`", false, command("agent", "endpoint", "hosted")},
		{"`agent interrupt`", false, command("agent", "interrupt", "hosted")},
		{"`approvals`", false, command("approvals")},
		{"`approve`", false, func(l *load) trial { return l.answering(func(a bus.Approval) trial { return l.cli("approve", a.ID) }) }},
		{"`deny`", false, func(l *load) trial { return l.answering(func(a bus.Approval) trial { return l.cli("deny", a.ID) }) }},
		{"`setup --dry-run`", false, command("setup", "--dry-run")},
		{"`bus env`", false, command("bus", "env")},
		{"`link list`", false, command("link", "list")},
		{"`provider key list`", false, command("provider", "key", "list")},
		{"`version`", false, command("version")},
		{"`completion bash`", false, command("completion", "bash")},
		{"`daemon status`", false, command("daemon", "status")},
		{"`daemon logs`", false, command("daemon", "logs")},
	}
}

// daemonProbes come last, since they end the daemon that the others are connected to.
func daemonProbes() []probe {
	backup := func(l *load) string { return filepath.Join(l.Dir, "backup") }
	return []probe{
		{"`daemon backup`", true, afresh(func(l *load) trial {
			check(os.RemoveAll(backup(l)))
			return l.cli("daemon", "backup", backup(l))
		})},
		{"`erase --yes`", true, func(l *load) trial {
			return func() time.Duration {
				id := must(world.JSON[bus.Progress](l.World, "message", "send", "sink", "A secret.")).ID
				return timed(func() { l.must("erase", id, "--yes") })()
			}
		}},
		{"`daemon restart`", true, command("daemon", "restart", "--force")},
		{"`daemon stop`", true, between([]string{"whoami"}, []string{"daemon", "stop", "--force"}, nil)},
		{"`daemon rebuild`", true, command("daemon", "rebuild")},
		{"`daemon restore`", true, func(l *load) trial {
			check(os.RemoveAll(backup(l)))
			l.must("daemon", "backup", backup(l))
			return l.cli("daemon", "restore", backup(l))
		}},
	}
}

func (l *load) watching() trial {
	watcher := l.Start("message", "watch", "worker")
	l.cleanup(watcher.Kill)
	check(watcher.Stderr.Await(l.ctx, "\n"))
	return timed(func() { check(watcher.Stdout.Await(l.ctx, l.sent(bus.Send{To: "worker", Body: "One more."}))) })
}

// answering has the hosted agent ask for an approval, and times the answer.
func (l *load) answering(answer func(bus.Approval) trial) trial {
	l.Model.Script(func(r model.Request) (reply model.Reply) {
		if !r.Side && !r.AfterTool() {
			reply.Guarded = "touch notes.txt"
		}
		return reply
	})
	l.cleanup(func() { l.Model.Script(nil) })
	ended := l.subscribe("sc.runtime.hosted.turn_ended")
	return func() time.Duration {
		l.sent(bus.Send{To: "hosted", Body: "Make notes.txt."})
		took := answer(must(world.Until(l.ctx, l.World, bus.ListApprovals, bus.None{}, func(all []bus.Approval) bool { return len(all) > 0 }))[0])()
		ended()
		return took
	}
}
