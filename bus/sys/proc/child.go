package proc

import (
	"io"

	"supercode/bus"
	"supercode/bus/sys/home"
)

// Launcher starts a process that ends, with everything under it, when the caller does.
type Launcher func(Command) (Child, error)

// Command is a process to start. Argv[0] is looked up in Env's PATH.
type Command struct {
	Argv []string
	Env  map[string]string
	Dir  string
	// Traits, if nil, are a private umask and the usual limits. They are never the launcher's own.
	Traits *home.Traits
}

// Child is a started Command.
type Child interface {
	ID() bus.Process
	// Guardian is the parent that adopts its orphans.
	Guardian() bus.Process
	// HasOrphans reports whether the guardian has adopted a process that still runs, which it can only on Linux.
	HasOrphans() bool
	Stdin() io.WriteCloser
	// Stdout ends once the whole tree has.
	Stdout() io.Reader
	// Done is closed when it and everything under it have ended.
	Done() <-chan struct{}
	// Err, once Done, is nil after exit status 0, and otherwise has the status and the end of its stderr.
	Err() error
	// Stop ends it and everything under it, politely at first, and waits.
	Stop()
}
