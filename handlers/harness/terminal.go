package harness

import (
	"context"

	"supercode/bus"
)

// Opener is a Harness whose terminal UI writes the session itself, so no runtime may run beside it.
type Opener interface {
	// Terminal gives the command that resumes Spec.Session, or starts a new one, and that session.
	Terminal(spec Spec) ([]string, bus.Session, error)
}

// SharedStarter is a Harness whose terminal UI can be a second client of a hosted process, which stays the one writer.
type SharedStarter interface {
	// Share is Start for a process that a terminal UI can join, at the same place each time.
	Share(ctx context.Context, spec Spec) (SharedConn, error)
}

// SharedConn is a Conn that follows its terminal UI from one session to another.
type SharedConn interface {
	Conn
	// Terminal gives the command that joins it.
	Terminal(ctx context.Context) ([]string, error)
}
