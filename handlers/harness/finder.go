package harness

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"supercode/bus"
)

// SessionFinder is a Harness whose sessions can be found from outside. They have launch records.
type SessionFinder interface {
	// Survey begins to look at one home, which need not exist. It calls changed,
	// which does not block, whenever Sessions may have changed for a reason that Paths does not cover.
	Survey(home string, changed func()) Survey
	// HomeOf gives the home that stores a transcript, or "" if the path is no transcript's.
	HomeOf(transcript string) string
}

// Survey is a lasting look at one harness home. Its methods are not called concurrently.
type Survey interface {
	// Paths gives the files and directories, present or not, whose changes may change Sessions.
	Paths() []string
	// Sessions gives the sessions that are live now, less the harness's internal ones and any daemon's relays.
	Sessions(ctx context.Context) ([]Sighting, error)
	// Close ends whatever it started, and waits.
	Close()
}

// Sighting is a live session, with its Process, Door and State.
type Sighting struct {
	bus.Session
	// Replaces is the session that its user left for this one, where the process does not show that.
	Replaces string
}

// Injector is a Survey that is also the way into the sessions that it finds.
type Injector interface {
	// Deliver is Conn.Submit for one of them, and may be called concurrently with
	// anything. Only the transcript tells what became of an accepted input.
	Deliver(ctx context.Context, session bus.Session, in Input) (bus.Outcome, error)
}

// ErrNoSession is Deliver's answer when the session has just ended.
var ErrNoSession = errors.New("the session has ended")

// Above gives the directory above the nearest one of that name on an absolute path, or "".
func Above(path, name string) string {
	for dir := filepath.Dir(path); filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if filepath.Base(dir) == name {
			return filepath.Dir(dir)
		}
	}
	return ""
}

// ValidID reports whether a session's id is safe in an address and as a file's name.
func ValidID(id string) bool {
	return id != "" && len(id) <= 200 && strings.Trim(id, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_") == ""
}
