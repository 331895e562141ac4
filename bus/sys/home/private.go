package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"supercode/bus"
)

// private has a directory for each mailbox, with the parts of its events that may be secret.
const private = "private"

// SavePrivate keeps a record of a mailbox's in a file outside the log, and gives its name.
func SavePrivate[T any](d Dir, mailbox string, record T) (name string, _ error) {
	text, err := bus.Encode(record)
	if err != nil {
		return "", err
	}
	name = bus.RandomHex(12) + ".json"
	if err := os.MkdirAll(d.Path(private, mailbox), 0o700); err != nil {
		return "", err
	}
	return name, errors.Join(WriteFile(d.Path(private, mailbox, name), text), Sync(d.Path(private)), Sync(string(d)))
}

// ReadPrivate reads what SavePrivate kept.
func ReadPrivate[T any](d Dir, mailbox, name string, record *T) error {
	return ReadJSON(d.Path(private, mailbox, filepath.Base(name)), record)
}

// SweepPrivate removes a mailbox's files, except those that used names. It calls used only if there are any.
func (d Dir) SweepPrivate(mailbox string, used func() ([]string, error)) error {
	files, err := os.ReadDir(d.Path(private, mailbox))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	kept, unknown := used()
	if err := errors.Join(err, unknown); err != nil {
		return err
	}
	if len(kept) == 0 {
		return os.RemoveAll(d.Path(private, mailbox))
	}
	for _, file := range files {
		if !slices.Contains(kept, file.Name()) {
			err = errors.Join(err, os.Remove(d.Path(private, mailbox, file.Name())))
		}
	}
	return err
}

// WithArgs gives an agent with the arguments that its ArgsFile holds.
func (d Dir) WithArgs(agent bus.Agent) (bus.Agent, error) {
	if agent.ArgsFile == "" {
		return agent, nil
	}
	if err := ReadPrivate(d, agent.ID, agent.ArgsFile, &agent.Args); err != nil {
		return agent, fmt.Errorf("its arguments cannot be read: %w; give them anew with `supercode agent update NAME -- ARGS`", err)
	}
	agent.ArgsFile = ""
	return agent, nil
}
