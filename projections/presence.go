package projections

import "supercode/bus"

const allHomes key = "Ph"

func homeKey(home bus.HarnessHome) key    { return allHomes.and(home.Harness).and(home.Dir) }
func launchPrefix(harness, id string) key { return key("Pl").and(harness).and(id) }

func (tx *Tx) applyPresence(event bus.Event) {
	if event.Type == bus.HomeNamed {
		save(tx, homeKey(*event.Home), event.Home)
		return
	}
	launch := *event.Launch
	save(tx, launchPrefix(launch.Harness, launch.SessionID).and(launch.Home), launch)
	// The binding dates from the launch, not from when the daemon heard of it, so that a later launch wins.
	if b, found := tx.Mailbox(event.Mailbox); found && b.Session.ID == launch.SessionID {
		tx.changeMailbox(b.ID, func(b *Mailbox) { b.Bound = launch.Written })
	}
}

// Homes gives the harness homes that callers have named.
func (v *View) Homes() []bus.HarnessHome { return loadAll[bus.HarnessHome](v, allHomes) }

// HasHome reports whether a caller has named that home.
func (v *View) HasHome(home bus.HarnessHome) bool { return v.get(homeKey(home), func([]byte) {}) }

// Launch finds a session's launch record in one harness home.
func (v *View) Launch(home bus.HarnessHome, sessionID string) (bus.Launch, bool) {
	return load[bus.Launch](v, launchPrefix(home.Harness, sessionID).and(home.Dir))
}

// Launches gives a session's launch records, one for each home that has one.
func (v *View) Launches(harness, sessionID string) []bus.Launch {
	return loadAll[bus.Launch](v, launchPrefix(harness, sessionID))
}
