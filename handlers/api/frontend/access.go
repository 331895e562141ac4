package frontend

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/httpserve"
	protocol "supercode/bus/wire/frontend"
	"supercode/projections"
)

const secretBytes = 32

// readSecret gives the key from which tokens are derived, and makes one if there is none.
func readSecret(dir home.Dir) ([]byte, error) {
	path := dir.Path("frontend.key")
	if secret, _ := os.ReadFile(path); len(secret) == 2*secretBytes {
		return secret, nil
	}
	secret := []byte(bus.RandomHex(secretBytes))
	return secret, home.WriteFile(path, secret)
}

// agent is a hosted agent as it is now.
type agent struct {
	bus.Peer
	// token is derived, so none is stored or revoked: it changes with a reset, and
	// with the port, since whoever took the old one may have been sent tokens.
	token string
	reset time.Time
}

func (s *Server) agent(mailbox string) (agent, error) {
	return projections.Query(s.Store, func(v *projections.View) (agent, error) {
		b, _ := v.Mailbox(mailbox)
		if !b.Hosted() || b.Deleted || b.ID != mailbox {
			return agent{}, errUnauthenticated()
		}
		mac := hmac.New(sha256.New, s.secret)
		fmt.Fprintln(mac, s.address, b.ID, b.Created.UnixNano(), b.Reset.UnixMicro())
		return agent{Peer: v.Peer(b), token: hex.EncodeToString(mac.Sum(nil)), reset: b.Reset}, nil
	})
}

func errUnauthenticated() error {
	return protocol.Errorf(protocol.Unauthenticated, "this token does not open this runtime, or its agent was reset or deleted; `supercode agent endpoint NAME` prints the one that does")
}

// visit is one request of a client whose token was good.
type visit struct {
	*Server
	agent
	id          string // the client's
	permissions []protocol.Permission
	lease       *lease
}

func (s *Server) admit(r *http.Request) (*visit, error) {
	agent, err := s.agent(r.PathValue("mailbox"))
	if err != nil {
		return nil, err
	}
	if !hmac.Equal([]byte(httpserve.Bearer(r)), []byte(agent.token)) {
		return nil, errUnauthenticated()
	}
	return &visit{Server: s, agent: agent, lease: s.leaseOf(agent)}, nil
}

func (s *Server) leaseOf(a agent) *lease {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.leases[a.Mailbox]
	if l == nil || l.session.Before(a.reset) {
		l = newLease(a.reset)
		s.leases[a.Mailbox] = l
	}
	return l
}

// introduce reads who the client is and which permissions it keeps, and refuses it if it lacks the one needed.
func (v *visit) introduce(header http.Header, needed protocol.Permission) error {
	v.id = header.Get(protocol.ClientHeader)
	if err := bus.CheckLine("client id", v.id, bus.MaxKey); err != nil {
		return err
	}
	all := protocol.Permissions()
	asked := header.Values(protocol.PermissionsHeader)
	if len(asked) == 0 {
		v.permissions = all
	}
	for _, word := range strings.FieldsFunc(strings.ToLower(strings.Join(asked, ",")), func(r rune) bool { return r == ',' || r == ' ' }) {
		if !slices.Contains(all, protocol.Permission(word)) {
			return protocol.Errorf(protocol.InvalidArgument, "%q is not a permission; use observe, interact, approve or terminate", word)
		}
		v.permissions = append(v.permissions, protocol.Permission(word))
	}
	v.lease.see(v.id)
	return v.require(needed)
}

func (v *visit) may(permission protocol.Permission) bool {
	return permission == anyone || slices.Contains(v.permissions, permission)
}

// anyone stands for the permission of a method that needs none.
const anyone protocol.Permission = ""

func (v *visit) require(permission protocol.Permission) error {
	if v.may(permission) {
		return nil
	}
	err := protocol.Errorf(protocol.Unauthorized, "this needs the permission %q, which the client's %s header leaves out", permission, strings.ToLower(protocol.PermissionsHeader))
	err.Permission = permission
	return err
}
