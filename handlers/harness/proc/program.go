package proc

import (
	"supercode/bus"
	"supercode/handlers/harness"
)

// Program describes a running process, and gives a path that runs its program again.
func Program(p bus.Process) (harness.Ancestor, string, error) {
	path, pathErr := programPath(p.PID)
	s, err := stat(p.PID)
	if err != nil || s.Start != p.Start {
		return harness.Ancestor{}, "", ErrGone
	}
	return harness.Ancestor{Process: p, Name: s.name, Args: func() []string { return arguments(p.PID) }}, path, pathErr
}
