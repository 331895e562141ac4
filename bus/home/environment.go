package home

import (
	"fmt"
	"os"
	"path/filepath"

	"supercode/bus"
)

const environments = "environments"

// SaveEnvironment keeps variables in a private file outside the log, and gives its name.
func (d Dir) SaveEnvironment(variables map[string]string) (string, error) {
	name := bus.RandomHex(12)
	if err := os.MkdirAll(d.Path(environments), 0o700); err != nil {
		return "", err
	}
	return name, WriteJSON(d.environment(name), variables)
}

// Environment reads what SaveEnvironment kept. No name gives no variables.
func (d Dir) Environment(name string) (map[string]string, error) {
	variables := map[string]string{}
	if name == "" {
		return variables, nil
	}
	if err := ReadJSON(d.environment(name), &variables); err != nil {
		return nil, fmt.Errorf("the saved environment cannot be read: %w", err)
	}
	return variables, nil
}

// RemoveEnvironment deletes what SaveEnvironment kept.
func (d Dir) RemoveEnvironment(name string) error {
	if name == "" {
		return nil
	}
	return os.RemoveAll(d.environment(name))
}

func (d Dir) environment(name string) string {
	return d.Path(environments, filepath.Base(name)+".json")
}
