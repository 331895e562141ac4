package projections

import "supercode/bus"

// CheckAdoptable says why the daemon cannot take over its session, if it cannot.
func (b Mailbox) CheckAdoptable() error {
	switch {
	case b.Hosted():
		return bus.Errorf(bus.Invalid, "%s is a hosted agent already", b.Name())
	case b.Session.ID == "":
		return bus.Errorf(bus.Invalid, "%s is a plain mailbox, with no session to adopt", b.Name())
	case b.Session.State.Live():
		return bus.Errorf(bus.Busy, "%s is still open in a terminal (pid %d), and a session has one writer; close it there first", b.Name(), b.Session.Process.PID)
	}
	return nil
}
