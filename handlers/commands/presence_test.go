package commands

import (
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/projections"
)

func launchOf(agent, session string, written time.Time, pids ...int) bus.LaunchReport {
	report := bus.LaunchReport{Launch: bus.Launch{
		Harness: "claude-code", SessionID: session, Home: "/home", Written: written, Environment: bus.LaunchVariables{Agent: agent},
	}}
	for _, pid := range pids {
		report.Lineage = append(report.Lineage, bus.Process{PID: pid, Start: 1})
	}
	return report
}

func TestWhichLaunchBinds(t *testing.T) {
	earlier, later := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	live := func(r *rig) {
		do(r, recordLaunch, launchOf("worker", "first", earlier))
		r.see("first", 20, bus.SessionIdle)
	}
	for name, c := range map[string]struct {
		history func(*rig)
		want    string
	}{
		"the newest, read last": {func(r *rig) {
			do(r, recordLaunch, launchOf("worker", "first", earlier))
			do(r, recordLaunch, launchOf("Worker", "second", earlier.Add(time.Second)))
		}, "second"},
		"the newest, read first": {func(r *rig) {
			do(r, recordLaunch, launchOf("worker", "second", earlier.Add(time.Second)))
			do(r, recordLaunch, launchOf("worker", "first", earlier))
		}, "second"},
		"one whose session was seen before it": {func(r *rig) {
			r.see("first", 20, bus.SessionIdle)
			do(r, recordLaunch, launchOf("worker", "first", earlier, 20))
		}, "first"},
		"none that the owner has overruled": {func(r *rig) {
			live(r)
			do(r, nameSession, bus.Naming{Session: r.see("chosen", 21, bus.SessionIdle).Address, Name: "worker"})
			do(r, recordLaunch, launchOf("worker", "first", earlier, 20))
			do(r, recordLaunch, launchOf("worker", "unread until now", earlier, 22))
		}, "chosen"},
		"none from before a reset": {func(r *rig) {
			do(r, recordLaunch, launchOf("worker", "first", earlier))
			do(r, resetAgent, bus.Target{Name: "worker"})
			do(r, recordLaunch, launchOf("worker", "second", earlier.Add(time.Second)))
		}, ""},
		"none that has not run, over a live session": {func(r *rig) {
			live(r)
			do(r, recordLaunch, launchOf("worker", "second", later))
			r.see("first", 20, bus.SessionGone)
			do(r, recordLaunch, launchOf("worker", "second", later))
		}, "first"},
		"one that runs, over a live session": {func(r *rig) {
			live(r)
			do(r, recordLaunch, launchOf("worker", "second", later))
			do(r, recordLaunch, launchOf("worker", "second", later, 21, 1))
		}, "second"},
		"no child of the live session's app-server": {func(r *rig) {
			do(r, recordLaunch, launchOf("worker", "first", earlier))
			do(r, recordSession, bus.Sighting{Session: bus.Session{
				Harness: "claude-code", ID: "first", Door: bus.AppServerDoor, State: bus.SessionIdle,
				Process: bus.Process{PID: 20, Start: 1}, Guardian: bus.Process{PID: 30, Start: 1},
			}})
			do(r, recordLaunch, launchOf("worker", "child", later, 32, 31, 30, 1))
		}, "first"},
		"no child of the live session": {func(r *rig) {
			live(r)
			do(r, recordLaunch, launchOf("worker", "child", later, 22, 21, 20, 1))
		}, "first"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, home.DefaultConfig())
			c.history(r)
			b := ask(r, func(v *projections.View) projections.Mailbox {
				b, _ := v.AgentNamed("worker")
				return b
			})
			if b.Agent == nil || b.Session.ID != c.want {
				t.Errorf("the agent is %+v, want it on %q", b, c.want)
			}
		})
	}
}

func TestALaunchLeavesARunningRuntimeAlone(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	r.host(bus.Agent{Name: "worker"}, 20)
	mailbox := func(v *projections.View) projections.Mailbox {
		b, _ := v.Mailbox("worker")
		return b
	}
	before := ask(r, mailbox)
	report := launchOf("worker", "other", time.Now().Add(time.Hour), 21)
	report.Launch.Harness = before.Harness()
	do(r, recordLaunch, report)
	if after := ask(r, mailbox); !before.Running() || after.Session != before.Session {
		t.Errorf("%+v became %+v", before.Session, after.Session)
	}
}

func TestMailThatIsStartingATurnCountsAsOne(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	session := r.see("one", 20, bus.SessionIdle)
	r.send(owner, bus.Send{To: session.Address, Body: "wakes"})
	r.accept(session.ID)
	if got := r.send(owner, bus.Send{To: session.Address, Body: "queued", Queue: true}); got.Outcome == bus.NotWoken {
		t.Errorf("queued mail was told %+v", got)
	}
	r.send(owner, bus.Send{To: session.Address, Body: "its own turn", AfterTurn: true})
	r.wantDue(session.ID)
}
