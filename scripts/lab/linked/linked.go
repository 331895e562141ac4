// Package linked joins scratch worlds into a hub and its leaves, on loopback.
package linked

import (
	"context"
	"fmt"
	"slices"

	"supercode/bus"
	"supercode/scripts/lab/world"
)

// Machine is a world with a name.
type Machine struct {
	*world.World
	Name string
	// Wire and Token are a leaf's.
	Wire  *Wire
	Token string
}

// Name makes a world that has not run yet the machine of that name. config is more of its config.toml.
func Name(w *world.World, name, config string) (*Machine, error) {
	return &Machine{World: w, Name: name}, w.Configure(fmt.Sprintf("machine = %q\n%s", name, config))
}

// Link makes hub listen, joins each leaf to it over a Wire of its own, and waits
// until all can reach each other. The caller closes the wires, with Unwire.
func Link(ctx context.Context, hub *Machine, leaves ...*Machine) error {
	listening, err := world.JSON[bus.Listening](hub.World, "link", "listen", "127.0.0.1:0")
	if err != nil {
		return err
	}
	for _, leaf := range leaves {
		if leaf.Wire, err = NewWire(listening.Address); err != nil {
			return err
		}
		invitation, err := world.JSON[bus.Invitation](hub.World, "link", "invite", leaf.Name, "--address", leaf.Wire.Address())
		if err != nil {
			return err
		}
		leaf.Token = invitation.Token
		if err := leaf.Run("link", "join", leaf.Token).Err(); err != nil {
			return err
		}
	}
	return AllUp(ctx, append([]*Machine{hub}, leaves...)...)
}

// Unwire closes the wires of those machines.
func Unwire(machines ...*Machine) {
	for _, m := range machines {
		if m.Wire != nil {
			m.Wire.Close()
		}
	}
}

// AllUp waits until each of the machines, whose daemons run, can reach the others.
func AllUp(ctx context.Context, machines ...*Machine) error {
	for _, m := range machines {
		others := slices.DeleteFunc(slices.Clone(machines), func(other *Machine) bool { return other == m })
		if err := m.Sees(ctx, bus.Up, others...); err != nil {
			return err
		}
	}
	return nil
}

// Sees waits until this machine's links to the others are in that state.
func (m *Machine) Sees(ctx context.Context, state bus.Reach, others ...*Machine) error {
	links, err := world.Until(ctx, m.World, bus.ListLinks, bus.None{}, func(links []bus.LinkStatus) bool {
		return !slices.ContainsFunc(others, func(other *Machine) bool {
			return !slices.ContainsFunc(links, func(link bus.LinkStatus) bool { return link.Machine == other.Name && link.State == state })
		})
	})
	if err != nil {
		return fmt.Errorf("the links of %s are not %s, but %+v: %w", m.Name, state, links, err)
	}
	return nil
}
