package leaf

import (
	"net/url"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// Credential is what a machine needs to reach its hub.
type Credential struct {
	Machine   string   `json:"machine"`
	Addresses []string `json:"addresses"` // tried in turn
	Pin       string   `json:"pin"`
	Secret    string   `json:"secret"`
}

// Remote gives the options with which a nats-server dials the hub.
func (c Credential) Remote() *server.RemoteLeafOpts {
	remote := &server.RemoteLeafOpts{
		NoRandomize: true, IgnoreDiscoveredServers: true, DialTimeout: 3 * time.Second, FirstInfoTimeout: handshake * time.Second,
		TLS: true, TLSConfig: pinned(c.Pin), TLSTimeout: handshake, TLSHandshakeFirst: true,
		Compression: server.CompressionOpts{Mode: server.CompressionOff},
	}
	for _, address := range c.Addresses {
		remote.URLs = append(remote.URLs, &url.URL{Scheme: "tls", Host: address, User: url.UserPassword(c.Machine, c.Secret)})
	}
	return remote
}

// Dial starts a leaf, which connects to its hub now and whenever it is cut off.
func Dial(c Credential) (*Node, error) {
	remote := c.Remote()
	remote.LocalAccount = linkAccount
	return start(c.Machine, server.LeafNodeOpts{ReconnectInterval: Redial, Remotes: []*server.RemoteLeafOpts{remote}}, nil)
}

// Uplink gives the number of a leaf's connection to its hub, or zero if it has none.
func (n *Node) Uplink() uint64 {
	connections, err := n.server.Leafz(nil)
	if err != nil || len(connections.Leafs) == 0 {
		return 0
	}
	return connections.Leafs[0].ID
}

// Trouble is what has gone wrong with a leaf's attempts to connect.
type Trouble struct {
	Failures int
	Reason   string // of the last, in plain words
	Refused  bool   // the hub itself said no
}

// Trouble describes the failures since the last call of Untroubled.
func (n *Node) Trouble() Trouble {
	n.logger.mu.Lock()
	defer n.logger.mu.Unlock()
	return n.logger.trouble
}

// Untroubled forgets the failures so far.
func (n *Node) Untroubled() {
	n.logger.mu.Lock()
	defer n.logger.mu.Unlock()
	n.logger.trouble = Trouble{}
}
