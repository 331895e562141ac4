package commands

import (
	"cmp"
	"strings"

	"supercode/bus"
	"supercode/projections"
)

// hostAndLogin is the machine and the user that a daemon runs as.
type hostAndLogin struct{ host, login string }

// introduce names the machine once, and again only if config.toml says so.
func introduce(s situation, here hostAndLogin) (d decision[bus.None], err error) {
	was := s.Machine()
	host, _, _ := strings.Cut(here.host, ".")
	machine := bus.Machine{Name: cmp.Or(bus.Slug(s.config.Machine), was.Name, bus.Slug(host), "local"), Owner: was.Owner}
	if machine.Owner == "" {
		login, _, _ := strings.Cut(here.login, "@")
		name, err := bus.CleanName(login)
		if err != nil || projections.SameName(name, projections.SystemMailbox) {
			name = "owner"
		}
		owner, made := s.AgentNamed(name)
		machine.Owner = owner.ID
		if !made {
			machine.Owner = s.Unused(name)
			d.events = append(d.events, agentEvent(bus.AgentCreated, bus.Agent{ID: machine.Owner, Name: name}))
		}
	}
	if machine != was {
		d.events = append(d.events, bus.Event{Type: bus.MachineNamed, Mailbox: projections.SystemMailbox, Machine: &machine})
	}
	return d, nil
}

// nameMachine takes the name in a token, unless the owner chose the present one or mail carries it.
func nameMachine(s situation, cmd bus.MachineNaming) (d decision[bus.None], err error) {
	machine := s.Machine()
	switch {
	case machine.Name == cmd.Name:
	case s.config.Machine != "" || s.HasMail():
		return d, bus.Errorf(bus.Invalid, "the token is for a machine named %[1]q, and this one is %[2]q. Either run `supercode link invite %[2]s` on the hub, "+
			"or set machine = %[1]q in config.toml here and run `supercode daemon restart`", cmd.Name, machine.Name)
	case !cmd.DryRun:
		machine.Name = cmd.Name
		d.events = []bus.Event{{Type: bus.MachineNamed, Mailbox: projections.SystemMailbox, Machine: &machine}}
	}
	return d, nil
}
