// Package leaf runs the nats-server that links machines: a hub that listens, or
// a leaf node that dials one. It is apart from the daemon's own bus and has no
// JetStream, so no subject that a peer can name leads to the log or a command.
package leaf

import (
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"supercode/bus"
	"supercode/bus/service"
)

const (
	linkAccount   = "LINK"
	systemAccount = "SYSTEM"
	// patience bounds a wait for the server in this process, which only a fault can use up.
	patience = time.Minute
	// handshake bounds each step of connecting, in seconds.
	handshake = 10
	// A link that has gone silent is given up after two pings.
	pingInterval = 10 * time.Second
	// Redial is the least pause between a leaf's attempts, and half the longest.
	Redial = 400 * time.Millisecond
)

// Subject carries what one machine says to another. A credential may publish
// only with its own name as from, and subscribe only with it as to.
func Subject(to, from string) string { return "link." + to + "." + from }

// Node is a running hub or leaf.
type Node struct {
	machine  string
	server   *server.Server
	door     *door
	listener *listener // nil on a leaf
	logger   *logger
	conn     *nats.Conn
	system   *nats.Conn
	changed  chan struct{}
}

// start runs a server with those leaf options. admit is nil on a leaf.
func start(machine string, links server.LeafNodeOpts, admit func(machine, secret string) bool) (_ *Node, err error) {
	n := &Node{machine: machine, changed: make(chan struct{}, 1)}
	n.logger = &logger{cue: n.cue}
	n.door = &door{node: n, password: bus.RandomHex(24), admit: admit, open: map[uint64]guest{}}
	links.PingInterval, links.MaxPingsOut = pingInterval, 2
	links.Compression.Mode = server.CompressionOff
	n.server, err = server.NewServer(&server.Options{
		// The name is new at each start, which tells a machine that dials again from a copy of it.
		ServerName: machine + "." + bus.RandomHex(8),
		DontListen: true, NoSigs: true, MaxPayload: bus.MaxPayload,
		// A header can ask the server to publish a trace on any subject.
		NoHeaderSupport: true,
		Accounts:        []*server.Account{server.NewAccount(linkAccount), server.NewAccount(systemAccount)},
		SystemAccount:   systemAccount,
		LeafNode:        links,

		CustomClientAuthentication: n.door,
		ConnectErrorReports:        1, ReconnectErrorReports: 1,
	})
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			n.Close()
		}
	}()
	n.server.SetLogger(n.logger, false, false)
	n.server.Start()
	if fatal := n.logger.fatal.Load(); fatal != nil {
		return nil, errors.New(*fatal)
	}
	n.system, err = n.connect(systemAccount)
	if err != nil {
		return nil, err
	}
	if _, err = n.system.Subscribe("$SYS.ACCOUNT."+linkAccount+".*", n.notice); err != nil {
		return nil, err
	}
	if err := n.system.FlushTimeout(patience); err != nil {
		return nil, err
	}
	n.door.unlock()
	n.conn, err = n.connect(linkAccount)
	return n, err
}

func (n *Node) connect(account string) (*nats.Conn, error) {
	return nats.Connect("", nats.InProcessServer(n.server), nats.UserInfo(account, n.door.password),
		nats.Timeout(patience), nats.PingInterval(0), nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { slog.Warn("link connection", "error", err) }))
}

// notice takes the server's word that a connection began or ended.
func (n *Node) notice(msg *nats.Msg) {
	var event server.DisconnectEventMsg
	switch {
	case strings.HasSuffix(msg.Subject, ".DISCONNECT") && json.Unmarshal(msg.Data, &event) == nil:
		n.door.forget(event.Client.ID)
	case !strings.HasSuffix(msg.Subject, ".CONNECT"):
		return
	}
	n.cue()
}

func (n *Node) cue() { service.Signal(n.changed) }

// Changed is ready when a connection has begun or ended, or an attempt has failed.
func (n *Node) Changed() <-chan struct{} { return n.changed }

// Receive calls hear, in order, with whatever is sent to this machine, and the sender that NATS authenticated.
func (n *Node) Receive(hear func(from string, data []byte)) error {
	_, err := n.conn.Subscribe(Subject(n.machine, "*"), func(msg *nats.Msg) {
		hear(strings.TrimPrefix(msg.Subject, Subject(n.machine, "")), msg.Data)
	})
	if err != nil {
		return err
	}
	return n.conn.FlushTimeout(patience)
}

// Send publishes to another machine, which gets it at most once.
func (n *Node) Send(to string, data []byte) error {
	return n.conn.Publish(Subject(to, n.machine), data)
}

// Close ends every connection.
func (n *Node) Close() {
	for _, conn := range []*nats.Conn{n.conn, n.system} {
		if conn != nil {
			conn.Close()
		}
	}
	n.server.Shutdown()
	n.server.WaitForShutdown()
	if n.listener != nil {
		n.listener.close()
	}
}
