package link

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strconv"
	"strings"

	"supercode/bus"
	"supercode/bus/embedded/leaf"
)

// maxMachines bounds a hub's members, and so the roster that each is sent.
const maxMachines = 1000

var errNoHub = bus.Errorf(bus.Invalid, "this machine is not the hub; run this there, or make it one with `supercode link listen ADDR`")

func (l *Linker) startHub(hub hubSettings) (*network, error) {
	node, err := leaf.Listen(hub.Machine, hub.Address, hub.Identity, l.keyring.admit)
	if err != nil {
		return nil, bus.Errorf(bus.CodeOf(err), "the hub cannot listen: %v", err)
	}
	return l.start(node, hub.Machine, hub.Machine)
}

// listen makes this machine the hub, or moves the hub to another address.
func (l *Linker) listen(ctx context.Context, q bus.Listening) (none bus.Listening, err error) {
	address := strings.TrimSpace(q.Address)
	if _, err := strconv.ParseUint(address, 10, 16); err == nil {
		return none, bus.Errorf(bus.Invalid, "say where to listen: :%s for every interface, or HOST:%[1]s for one", address)
	}
	host, port, err := leaf.SplitAddress(address)
	if err != nil {
		return none, err
	}
	s := l.keyring.get()
	if s.Joined != nil {
		return none, bus.Errorf(bus.Invalid, "this machine has joined the hub %s; run `supercode link leave` first", s.Joined.Hub)
	}
	hub := *cmp.Or(s.Hub, &hubSettings{ID: bus.RandomHex(6), Identity: leaf.NewIdentity(), Members: map[string]member{}})
	if was, at, _ := leaf.SplitAddress(hub.Address); l.network.Load() != nil && was == host && (port == 0 || port == at) {
		return bus.Listening{Address: hub.Address, Machine: hub.Machine}, nil
	}
	if len(hub.Members) == 0 {
		hub.Machine, err = l.machine()
		if err != nil {
			return none, err
		}
	}

	l.halt()
	hub.Address = address
	n, err := l.startHub(hub)
	if err == nil {
		port, err = n.node.Port()
	}
	if err == nil {
		// The port that was chosen is kept, since tokens will carry it.
		hub.Address = net.JoinHostPort(host, strconv.Itoa(port))
		err = l.keyring.change(func(s *settings) error {
			s.Hub = cmp.Or(s.Hub, &hub)
			s.Hub.Address, s.Hub.Machine = hub.Address, hub.Machine
			return nil
		})
	}
	if err != nil {
		l.halt()
	}
	err = errors.Join(err, l.resume())
	_, unrecorded := l.record(ctx)
	return bus.Listening{Address: hub.Address, Machine: hub.Machine}, cmp.Or(err, unrecorded)
}

func (l *Linker) invite(ctx context.Context, q bus.Invitation) (none bus.Invitation, err error) {
	machine, err := bus.CleanMachine(q.Machine)
	if err = cmp.Or(err, checkDialable(q.Addresses)); err != nil {
		return none, err
	}
	token := Token{Credential: leaf.Credential{Machine: machine, Addresses: q.Addresses, Secret: bus.RandomHex(24)}}
	err = l.keyring.change(func(s *settings) (err error) {
		if s.Hub == nil {
			return errNoHub
		}
		was, known := s.Hub.Members[machine]
		switch {
		case machine == s.Hub.Machine:
			return bus.Errorf(bus.Invalid, "%q is this machine's own name, and two machines cannot share one; choose another", machine)
		case was.Instance != "":
			return bus.Errorf(bus.Invalid, "a machine named %q has joined already, and two cannot share a name; choose another, or run `supercode link revoke %[1]s` first", machine)
		case !known && len(s.Hub.Members) == maxMachines:
			return bus.Errorf(bus.Invalid, "a hub has at most %d machines; revoke one first", maxMachines)
		case len(token.Addresses) == 0:
			token.Addresses, err = dialable(s.Hub.Address)
		}
		token.Hub, token.Pin = s.Hub.Machine, s.Hub.Identity.Pin()
		s.Hub.Members[machine] = member{ID: cmp.Or(was.ID, bus.RandomHex(6)), Secret: hash(token.Secret)}
		return err
	})
	if err != nil {
		return none, err
	}
	if _, err := l.record(ctx); err != nil {
		return none, err
	}
	text, err := token.Encode()
	return bus.Invitation{Machine: machine, Addresses: token.Addresses, Token: text}, err
}

func (l *Linker) revoke(ctx context.Context, q bus.Target) (bus.Unlinked, error) {
	machine := bus.Slug(q.Name)
	err := l.keyring.change(func(s *settings) error {
		if s.Hub == nil {
			return errNoHub
		}
		if _, known := s.Hub.Members[machine]; !known {
			return bus.Errorf(bus.NotFound, "no machine named %q was invited; `supercode link list` shows those that were", bus.Clip(q.Name, bus.MaxName))
		}
		delete(s.Hub.Members, machine)
		return nil
	})
	if err != nil {
		return bus.Unlinked{}, err
	}
	if n := l.network.Load(); n != nil {
		return n.expel(machine)
	}
	return l.record(ctx)
}
