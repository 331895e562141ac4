package discovery

import (
	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

// freedoms follows how much freedom the terminals of one home have, by their sessions' ids.
type freedoms map[string]*terminalFreedom

type terminalFreedom struct {
	permissions harness.Permissions
	// sighted is the session as its survey last gave it, and judged the same with its freedom.
	sighted, judged bus.Session
}

// judge gives a session that a survey has found, with what its command line, settings and transcript say of its prompts and its sandbox.
func (f freedoms) judge(h harness.Harness, session bus.Session) bus.Session {
	configured, is := h.(harness.Configured)
	if !is {
		return session
	}
	t := f[session.ID]
	if t == nil || t.sighted.Process != session.Process || t.sighted.Transcript != session.Transcript || t.sighted.Cwd != session.Cwd {
		process, _ := proc.Describe(session.Process.PID) // one that has just ended has no arguments
		t = &terminalFreedom{permissions: configured.Permissions(session, process.Args())}
		f[session.ID] = t
	}
	t.sighted, t.judged = session, t.permissions.Apply(session)
	return t.judged
}

// changed reports whether some terminal's freedom has changed since it was last judged or asked about.
func (f freedoms) changed() (some bool) {
	for _, t := range f {
		was := t.judged
		t.judged = t.permissions.Apply(t.sighted)
		some = some || t.judged != was
	}
	return some
}

// paths gives the files whose changes may change that.
func (f freedoms) paths() (paths []string) {
	for _, t := range f {
		paths = append(paths, t.permissions.Paths()...)
	}
	return paths
}
