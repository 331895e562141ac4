package leaf

import (
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"supercode/bus"
)

const loopback = "127.0.0.1"

// Listen starts a hub on HOST:PORT. admit says whether a secret is that machine's.
func Listen(machine, address string, identity Identity, admit func(machine, secret string) bool) (*Node, error) {
	host, port, err := SplitAddress(address)
	if err != nil {
		return nil, err
	}
	certificate, err := identity.certificate()
	if err != nil {
		return nil, err
	}
	public, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	n, err := start(machine, server.LeafNodeOpts{
		Host: loopback, Port: server.RANDOM_PORT, NoAdvertise: true, AuthTimeout: handshake,
		TLSConfig:  &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS13},
		TLSTimeout: handshake, TLSHandshakeFirst: true,
	}, admit)
	if err != nil {
		return nil, errors.Join(err, public.Close())
	}
	status, err := n.server.Varz(nil)
	if err != nil {
		n.Close()
		return nil, errors.Join(err, public.Close())
	}
	n.listener = forwardTo(net.JoinHostPort(loopback, strconv.Itoa(status.LeafNode.Port)), public, &n.door.origins)
	return n, nil
}

// SplitAddress reads HOST:PORT, in which the host may be empty.
func SplitAddress(address string) (host string, port int, _ error) {
	host, digits, err := net.SplitHostPort(address)
	number, wrong := strconv.ParseUint(digits, 10, 16)
	if err != nil || wrong != nil || strings.ContainsAny(host, "/@?# \t") {
		return "", 0, bus.Errorf(bus.Invalid, "%q is not an address; use HOST:PORT, such as devbox:7422", bus.Clip(address, bus.MaxSubject))
	}
	return host, int(number), nil
}

// Port is where a hub listens.
func (n *Node) Port() (int, error) {
	if n.listener == nil {
		return 0, errors.New("a leaf has no port")
	}
	return n.listener.Addr().(*net.TCPAddr).Port, nil
}

// Guests gives the machines that are connected to a hub, each with a number that no other connection has had.
func (n *Node) Guests() map[string]uint64 {
	n.door.mu.Lock()
	defer n.door.mu.Unlock()
	guests := map[string]uint64{}
	for id, g := range n.door.open {
		guests[g.machine] = max(guests[g.machine], id)
	}
	return guests
}

// Expel ends a machine's connections. It follows the end of its credential, which alone would leave them open.
func (n *Node) Expel(machine string) {
	// A connection that has just been admitted is, for a moment, not one that the server can end.
	for deadline := time.Now().Add(handshake * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		id, connected := n.Guests()[machine]
		if !connected {
			return
		}
		if n.server.DisconnectClientByID(id) == nil {
			n.door.forget(id)
		}
	}
}

// door is the server's authenticator. Unlike a list of users, it needs no reload, and learns whose each connection is.
type door struct {
	node     *Node
	password string // of the clients in this process
	admit    func(machine, secret string) bool
	origins  origins

	mu       sync.Mutex
	unlocked bool
	open     map[uint64]guest
}

type guest struct{ machine, server string }

// unlock lets machines in, now that the end of a connection would be noticed.
func (d *door) unlock() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unlocked = true
}

func (d *door) forget(id uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.open, id)
}

// Check implements server.Authentication.
func (d *door) Check(c server.ClientAuthentication) bool {
	given := c.GetOpts()
	user, account := &server.User{Username: given.Username}, given.Username
	if c.Kind() == server.LEAF {
		if !d.enter(c.GetID(), guest{given.Username, given.Name}, given.Password) {
			return false
		}
		d.origins.keep(c.RemoteAddress())
		account, user.Permissions = linkAccount, &server.Permissions{
			Publish:   &server.SubjectPermission{Allow: []string{Subject("*", given.Username)}},
			Subscribe: &server.SubjectPermission{Allow: []string{Subject(given.Username, "*")}},
		}
	} else if subtle.ConstantTimeCompare([]byte(given.Password), []byte(d.password)) != 1 {
		return false
	}
	var err error
	user.Account, err = d.node.server.LookupAccount(account)
	if err != nil {
		return false
	}
	c.RegisterUser(user)
	return true
}

// enter admits one server for each machine. NATS replaces the connection of a
// server that dials again, by its name, which therefore must not be another machine's.
func (d *door) enter(id uint64, g guest, secret string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, other := range d.open {
		if other.machine == g.machine && other.server != g.server {
			return false
		}
	}
	if !d.unlocked || d.admit == nil || !strings.HasPrefix(g.server, g.machine+".") || !d.admit(g.machine, secret) {
		return false
	}
	d.open[id] = g
	return true
}
