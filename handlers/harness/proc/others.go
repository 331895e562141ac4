package proc

import (
	"supercode/bus"
	"supercode/handlers/harness"
)

// Describe gives the running process with that id, as a harness judges it.
func Describe(pid int) (harness.Ancestor, bool) {
	s, err := stat(pid)
	return harness.Ancestor{Process: s.Process, Name: s.name, Args: func() []string { return arguments(pid) }}, err == nil && !s.zombie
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
