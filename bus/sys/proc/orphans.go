package proc

import "slices"

func (p *process) HasOrphans() bool {
	return slices.ContainsFunc(table(), func(s status) bool {
		return s.parent == p.started.Guardian.PID && s.PID != p.started.Process.PID && !s.zombie
	})
}
