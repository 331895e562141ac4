package leaf

import (
	"net"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"supercode/scripts/lab/must"
)

// rig is a hub on loopback that admits any machine whose secret is its name twice.
type rig struct {
	hub        *Node
	credential func(machine string) Credential
}

func newRig(t *testing.T) rig {
	identity := NewIdentity()
	hub, err := Listen("hub", "127.0.0.1:0", identity, func(machine, secret string) bool { return secret == machine+machine })
	must.Pass(t, err)
	t.Cleanup(hub.Close)
	port, err := hub.Port()
	must.Pass(t, err)
	return rig{hub, func(machine string) Credential {
		return Credential{Machine: machine, Secret: machine + machine, Pin: identity.Pin(), Addresses: []string{net.JoinHostPort("127.0.0.1", strconv.Itoa(port))}}
	}}
}

func (r rig) dial(t *testing.T, machine string) *Node {
	n, err := Dial(r.credential(machine))
	must.Pass(t, err)
	t.Cleanup(n.Close)
	return n
}

// stock is a plain nats-server with east's credential, and a client of it.
func (r rig) stock(t *testing.T) *nats.Conn {
	remote := r.credential("east").Remote()
	s, err := server.NewServer(&server.Options{
		ServerName: "east.stock", DontListen: true, NoSigs: true,
		LeafNode: server.LeafNodeOpts{ReconnectInterval: 20 * time.Millisecond, Remotes: []*server.RemoteLeafOpts{remote}},
	})
	must.Pass(t, err)
	s.Start()
	t.Cleanup(s.Shutdown)
	conn, err := nats.Connect("", nats.InProcessServer(s))
	must.Pass(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// tap gives everything that a connection can subscribe to.
func tap(t *testing.T, conn *nats.Conn, subjects ...string) chan *nats.Msg {
	heard := make(chan *nats.Msg, 4096)
	for _, subject := range subjects {
		_, err := conn.ChanSubscribe(subject, heard)
		must.Pass(t, err)
	}
	must.Pass(t, conn.Flush())
	return heard
}

// crosses repeats send, as a link does, until a message on that subject arrives. No other may come first.
func crosses(t *testing.T, heard chan *nats.Msg, subject string, send func()) {
	t.Helper()
	for expired := time.After(patience); ; {
		send()
		select {
		case msg := <-heard:
			if msg.Subject != subject {
				t.Fatalf("a message crossed on %s", msg.Subject)
			}
			return
		case <-time.After(50 * time.Millisecond):
		case <-expired:
			t.Fatalf("nothing crossed on %s", subject)
		}
	}
}

// drain gives what is heard before a message that says "last". A connection keeps its order, so nothing earlier is still to come.
func drain(t *testing.T, heard chan *nats.Msg) (subjects []string) {
	t.Helper()
	for {
		select {
		case msg := <-heard:
			if string(msg.Data) == "last" {
				return subjects
			}
			subjects = append(subjects, msg.Subject)
		case <-time.After(patience):
			t.Fatal("the last message never came")
		}
	}
}

func only(t *testing.T, heard chan *nats.Msg, allowed ...string) {
	t.Helper()
	for _, subject := range drain(t, heard) {
		if !slices.Contains(allowed, subject) {
			t.Errorf("a message crossed on %s", subject)
		}
	}
}

func TestACredentialIsOneMachines(t *testing.T) {
	r := newRig(t)
	west, east := r.dial(t, "west"), r.stock(t)
	inside := []string{"cmd.message.send", "ctl.runtime.respond", "query.who", "record.receipts", "sc.mail.worker.stored", "log.mail.worker.stored"}
	toHub := tap(t, r.hub.conn, append(inside, Subject("hub", "*"))...)
	toWest := tap(t, west.conn, Subject("west", "*"))
	toEast := tap(t, east, append(inside, Subject("east", "*"), Subject("west", "*"), Subject("*", "west"), "link.>")...)
	crosses(t, toWest, Subject("west", "hub"), func() { must.Pass(t, r.hub.Send("west", nil)) })
	crosses(t, toEast, Subject("east", "hub"), func() { must.Pass(t, r.hub.Send("east", nil)) })

	must.Pass(t, r.hub.Send("west", nil))
	must.Pass(t, r.hub.conn.Publish("sc.mail.worker.stored", nil))
	must.Pass(t, r.hub.Send("east", []byte("last")))
	only(t, toEast, Subject("east", "hub"))
	must.Pass(t, r.hub.conn.Publish(Subject("hub", "hub"), []byte("last")))
	drain(t, toHub)
	must.Pass(t, r.hub.Send("west", []byte("last")))
	drain(t, toWest)

	for _, subject := range append(inside, Subject("hub", "west"), Subject("west", "hub")) {
		must.Pass(t, east.Publish(subject, nil))
	}
	forged := Subject("hub", "west")
	must.Pass(t, east.PublishMsg(&nats.Msg{Subject: Subject("hub", "east"), Reply: forged, Header: nats.Header{"Nats-Trace-Dest": {forged}}}))
	must.Pass(t, east.Publish(Subject("hub", "east"), []byte("last")))
	must.Pass(t, east.Publish(Subject("west", "east"), []byte("last")))
	only(t, toHub, Subject("hub", "east"))
	only(t, toWest)
}

func TestThePortTakesNoClient(t *testing.T) {
	c := newRig(t).credential("east")
	conn, err := nats.Connect(c.Addresses[0], nats.Secure(pinned(c.Pin)), nats.TLSHandshakeFirst(), nats.UserInfo(c.Machine, c.Secret), nats.NoReconnect())
	if err == nil {
		conn.Close()
		t.Fatal("a client got in with a machine's credential")
	}
}

func await(t *testing.T, n *Node, done func() bool) {
	t.Helper()
	for expired := time.After(patience); !done(); {
		select {
		case <-n.Changed():
		case <-expired:
			t.Fatalf("%s stayed as it was: %+v", n.machine, n.Trouble())
		}
	}
}

func TestACopyOfAMachineIsRefused(t *testing.T) {
	r := newRig(t)
	first := r.dial(t, "east")
	await(t, first, func() bool { return first.Uplink() != 0 })
	on := r.hub.Guests()["east"]
	second := r.dial(t, "east")
	await(t, second, func() bool { return second.Trouble().Refused })
	if now := r.hub.Guests()["east"]; now != on || on == 0 {
		t.Errorf("east was on connection %d, and is on %d", on, now)
	}
}
