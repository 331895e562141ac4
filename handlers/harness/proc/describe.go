package proc

import (
	"iter"
	"os"

	"supercode/bus"
	"supercode/handlers/harness"
)

// Describe gives the running process with that id, as a harness judges it.
func Describe(pid int) (harness.Ancestor, bool) {
	s, err := stat(pid)
	return s.describe(), err == nil && !s.zombie
}

// Lineage gives p and the processes above it, nearest first. It is empty if p has ended.
func Lineage(p bus.Process) []bus.Process {
	var lineage []bus.Process
	s, err := stat(p.PID)
	if s.Process != p {
		return nil
	}
	for ; err == nil; s, err = stat(s.parent) {
		if lineage = append(lineage, s.Process); s.parent == 0 {
			break
		}
	}
	return lineage
}

// Program describes a running process, and gives a path that runs its program again.
func Program(p bus.Process) (harness.Ancestor, string, error) {
	path, pathErr := programPath(p.PID)
	s, err := stat(p.PID)
	if err != nil || s.Start != p.Start {
		return harness.Ancestor{}, "", ErrGone
	}
	return s.describe(), path, pathErr
}

// Ancestors gives the processes above this one, nearest first.
func Ancestors() iter.Seq[harness.Ancestor] {
	return func(yield func(harness.Ancestor) bool) {
		for pid := os.Getppid(); pid > 0; {
			s, err := stat(pid)
			if err != nil {
				return
			}
			if !yield(s.describe()) {
				return
			}
			pid = s.parent
		}
	}
}

func (s status) describe() harness.Ancestor {
	return harness.Ancestor{Process: s.Process, Name: s.name, Args: func() []string { return arguments(s.PID) }}
}
