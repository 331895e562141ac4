// Package launch owns the files that say as which agent a session was launched.
package launch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/home"
	"supercode/handlers/harness"
)

const (
	version = 1
	suffix  = ".json"
	maxSize = 256 << 10
)

const (
	orgVariable         = "SUPERCODE_AGENT_ORG"
	contextVariable     = "SUPERCODE_AGENT_CONTEXT"
	mainVariable        = "SUPERCODE_AGENT_MAIN"
	assignmentsVariable = "SUPERCODE_AGENT_ASSIGNMENTS"
)

type file struct {
	Version     int                 `json:"version"`
	Environment bus.LaunchVariables `json:"environment"`
}

// Dir is where a harness home keeps its records.
func Dir(home string) string { return filepath.Join(home, "supercode", "launches") }

// announcedDir holds a copy of each record that Record wrote, which tells it from another launcher's.
func announcedDir(home string) string { return filepath.Join(home, "supercode", "announced") }

// IsAnnounced reports whether a daemon wrote the record, and so has logged it already. It means
// nothing to the daemon of any other state directory, such as a new one in place of one that was deleted.
func IsAnnounced(record bus.Launch) bool {
	copied, _ := read(announcedDir(record.Home), bus.HarnessHome{}, record.SessionID)
	return copied != nil && copied.Environment == record.Environment
}

// OptionalVariables gives the names of the variables that a record holds beside the agent's id.
func OptionalVariables() []string {
	return []string{orgVariable, contextVariable, mainVariable, assignmentsVariable}
}

// SessionID gives the session whose record has that file name.
func SessionID(name string) (string, bool) {
	id, isRecord := strings.CutSuffix(name, suffix)
	return id, isRecord && harness.ValidID(id)
}

// Record writes a session's launch record and tells the daemon. Call it before
// the session's transcript appears. It does nothing if env names no agent, or the
// session's id can have no record. session needs its Harness, ID and Home.
func Record(ctx context.Context, c *client.Client, session bus.Session, env map[string]string) error {
	variables := bus.LaunchVariables{
		Agent: env[harness.AgentVariable], Org: env[orgVariable], Context: env[contextVariable],
		Main: env[mainVariable], Assignments: env[assignmentsVariable],
	}
	if variables.Agent == "" || !harness.ValidID(session.ID) {
		return nil
	}
	in := bus.HarnessHome{Harness: session.Harness, Dir: home.RealPath(session.Home)}
	// The copy comes first, so that no daemon ever sees the record without it.
	if !IsAnnounced(bus.Launch{Home: in.Dir, SessionID: session.ID, Environment: variables}) {
		if err := write(announcedDir(in.Dir), session.ID, variables); err != nil {
			return fmt.Errorf("the launch record of session %s was not written: %w", session.ID, err)
		}
	}
	// A file that says the same stays as it is: a resume is no new launch.
	record, _ := Read(in, session.ID)
	if record == nil || record.Environment != variables {
		err := write(Dir(in.Dir), session.ID, variables)
		if err == nil {
			record, err = Read(in, session.ID)
		}
		if record == nil {
			return fmt.Errorf("the launch record of session %s was not written: %w", session.ID, err)
		}
	}
	_, err := client.Call(ctx, c, bus.AnnounceLaunch, bus.LaunchReport{Launch: *record})
	return err
}

func write(dir, id string, variables bus.LaunchVariables) error {
	text, err := bus.Encode(file{Version: version, Environment: variables})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return home.WriteFile(filepath.Join(dir, id+suffix), append(text, '\n'))
}

// Read gives a session's record in that home, or nil if it has none.
func Read(home bus.HarnessHome, id string) (*bus.Launch, error) { return read(Dir(home.Dir), home, id) }

func read(dir string, home bus.HarnessHome, id string) (*bus.Launch, error) {
	if !harness.ValidID(id) {
		return nil, nil
	}
	// Without the flag, a named pipe of that name would never open.
	opened, err := os.OpenFile(filepath.Join(dir, id+suffix), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxSize {
		return nil, fmt.Errorf("%s is no launch record, which is a file of at most %d KiB", opened.Name(), maxSize>>10)
	}
	var content file
	if err := json.NewDecoder(io.LimitReader(opened, maxSize)).Decode(&content); err != nil {
		return nil, fmt.Errorf("%s is no launch record: %w", opened.Name(), err)
	}
	if content.Version != version {
		return nil, fmt.Errorf("%s is a launch record of version %d, and this release reads version %d", opened.Name(), content.Version, version)
	}
	if content.Environment.Agent == "" {
		return nil, nil
	}
	return &bus.Launch{Harness: home.Harness, SessionID: id, Home: home.Dir, Environment: content.Environment, Written: info.ModTime().UTC()}, nil
}
