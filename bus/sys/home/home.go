// Package home owns the state directory: where things are in it, the
// configuration, the agents' saved environments, and how a private file is written.
package home

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Variable selects the state directory.
const Variable = "SUPERCODE_HOME"

// Dir is a state directory, as an absolute path.
type Dir string

// Find gives $SUPERCODE_HOME, or ~/.supercode. It creates nothing.
func Find() (Dir, error) {
	dir, err := Absolute(cmp.Or(os.Getenv(Variable), "~/.supercode"))
	if err != nil {
		return "", fmt.Errorf("set %s to an absolute path: %w", Variable, err)
	}
	return Dir(dir), nil
}

// Absolute resolves a path as it was typed. A shell leaves the ~ of --flag=~/path alone, and so do quotes and settings files.
func Absolute(typed string) (string, error) {
	if strings.HasPrefix(typed+"/", "~/") {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		typed = filepath.Join(user, typed[1:])
	}
	return filepath.Abs(typed)
}

// Make creates the directory, private to this user.
func (d Dir) Make() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	if err := d.checkOurs(); err != nil {
		return fmt.Errorf("%w; set %s to a directory for supercode alone", err, Variable)
	}
	return os.Chmod(string(d), 0o700)
}

// checkOurs refuses a directory that is in use for something else, which a daemon would close to other users, and clear parts of.
func (d Dir) checkOurs() error {
	if info, err := os.Stat(string(d)); err == nil && info.Mode()&os.ModeSticky != 0 {
		return fmt.Errorf("%s is shared with other users", d)
	}
	exists := func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	// A daemon makes its lock before any of these, so the lock is looked for after them.
	for _, cleared := range []string{d.Path("attachments"), d.Path("relays"), d.Path("restoring"), d.Projections()} {
		if exists(cleared) && !exists(d.Lock()) && !exists(d.Path("log.json")) {
			return fmt.Errorf("supercode would replace %s, which it did not make", cleared)
		}
	}
	return nil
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

// Restored is a file that says that the log has come from a backup, until a daemon has recovered from that.
func (d Dir) Restored() string { return d.Path("restored") }
