// Package home owns the state directory: where things are in it, the
// configuration, the agents' saved environments, and how a private file is written.
package home

import (
	"fmt"
	"os"
	"path/filepath"
)

// Variable selects the state directory.
const Variable = "SUPERCODE_HOME"

// Dir is a state directory, as an absolute path.
type Dir string

// Find gives $SUPERCODE_HOME, or ~/.supercode. It creates nothing.
func Find() (Dir, error) {
	dir := os.Getenv(Variable)
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("set %s or HOME: %w", Variable, err)
		}
		dir = filepath.Join(user, ".supercode")
	}
	dir, err := filepath.Abs(dir)
	return Dir(dir), err
}

// Make creates the directory, private to this user.
func (d Dir) Make() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	return os.Chmod(string(d), 0o700)
}

// Path joins names to the directory.
func (d Dir) Path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// Log is the directory of the JetStream store.
func (d Dir) Log() string { return d.Path("log") }

// Projections is the directory of the Pebble store, which may be deleted while no daemon runs.
func (d Dir) Projections() string { return d.Path("projections") }

// Lock is the file that the running daemon holds locked.
func (d Dir) Lock() string { return d.Path("daemon.lock") }

// Stopped is the file that exists from a deliberate stop until the next start.
func (d Dir) Stopped() string { return d.Path("stopped") }

// DaemonLog is the file of the daemon's diagnostics.
func (d Dir) DaemonLog() string { return d.Path("daemon.log") }
