package proc

import (
	"iter"
	"os"

	"supercode/bus"
)

// Description is what the system says of a running process.
type Description struct {
	bus.Process
	Name string // the program's short name
	// Args reads its command line, which costs a system call.
	Args func() []string
}

// Describe gives the running process with that id, as a harness judges it.
func Describe(pid int) (Description, bool) {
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
func Program(p bus.Process) (Description, string, error) {
	path, pathErr := programPath(p.PID)
	s, err := stat(p.PID)
	if err != nil || s.Start != p.Start {
		return Description{}, "", ErrGone
	}
	return s.describe(), path, pathErr
}

// Ancestors gives the processes above this one, nearest first.
func Ancestors() iter.Seq[Description] {
	return func(yield func(Description) bool) {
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

func (s status) describe() Description {
	return Description{Process: s.Process, Name: s.name, Args: func() []string { return arguments(s.PID) }}
}
