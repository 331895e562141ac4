package home

import (
	"fmt"
	"os"
	"path/filepath"

	"supercode/bus"
)

const environments = "environments"

// Environment is what an agent keeps of the shell in which it was made.
type Environment struct {
	Variables map[string]string `json:"variables"`
	Traits    *Traits           `json:"traits"`
	// Harnesses has the Variables that it would have on each harness. Only a worker or a hand-over gets one of them.
	Harnesses map[string]map[string]string `json:"harnesses,omitempty"`
}

// SaveEnvironment keeps env in a private file outside the log, and gives its name.
func (d Dir) SaveEnvironment(env Environment) (string, error) {
	name := bus.RandomHex(12)
	if err := os.MkdirAll(d.Path(environments), 0o700); err != nil {
		return "", err
	}
	return name, WriteJSON(d.environment(name), env)
}

// Environment reads what SaveEnvironment kept. No name gives an empty one.
func (d Dir) Environment(name string) (env Environment, _ error) {
	if name == "" {
		return env, nil
	}
	if err := ReadJSON(d.environment(name), &env); err != nil {
		return env, fmt.Errorf("the saved environment in %s cannot be read: %w; restore that file, or save it anew with `supercode agent update NAME --refresh-env`", d.environment(name), err)
	}
	return env, nil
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
