package hosted

import (
	"context"
	"fmt"
	"os"
	"strings"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/projections"
)

// checkAgents gives a fault for each hosted agent that could not start, and a warning for each that could not have its saved traits.
func (h *Host) checkAgents(context.Context, bus.Caller, bus.None) (findings []bus.Finding, _ error) {
	const check = "runtime door"
	boxes, err := projections.Look(h.Store, (*projections.View).Mailboxes)
	hosted := 0
	for _, b := range boxes {
		if !b.Hosted() {
			continue
		}
		hosted++
		if lack := h.lacks(*b.Agent); lack != nil {
			findings = append(findings, bus.Faulty(check, fmt.Sprintf("%s cannot start: %v", b.Name(), lack),
				"restore what is missing, or mend it with `supercode agent update NAME` and --refresh-env or --cwd"))
		} else if short := h.shortfalls(*b.Agent); short != "" {
			findings = append(findings, bus.Warning(check, fmt.Sprintf("%s runs with %s, which the daemon got from the shell that started it", b.Name(), short),
				"if that holds it back, run `supercode daemon restart` from a shell without it"))
		}
	}
	if len(findings) == 0 {
		findings = append(findings, bus.Sound(check, fmt.Sprintf("every hosted agent has its directory and its harness; agents: %d", hosted)))
	}
	return findings, err
}

func (h *Host) shortfalls(agent bus.Agent) string {
	saved, _ := h.Home.Environment(agent.Environment) // lacks has read it
	return strings.Join(proc.Shortfalls(saved.Traits), " and ")
}

func (h *Options) lacks(agent bus.Agent) error {
	program, err := h.FindHarness(agent.Harness)
	if err != nil {
		return err
	}
	if info, err := os.Stat(agent.Cwd); err != nil || !info.IsDir() {
		return fmt.Errorf("its directory %s has gone", agent.Cwd)
	}
	env, err := h.Base.Env(agent.Environment)
	if err != nil {
		return err
	}
	if agent, err = h.Home.WithArgs(agent); err != nil {
		return err
	}
	name := program.Info().Program
	if name == "" && len(agent.Args) > 0 {
		name = agent.Args[0]
	}
	_, err = proc.Installed(name, env["PATH"], agent.Cwd)
	return err
}
