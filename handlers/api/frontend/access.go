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
	"sync/atomic"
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

// session is what the clients of one agent share, until it is reset.
type session struct {
	reset time.Time // the one that began it
	lease *lease
	// closing is the stretch of output that the latest call of close has caused.
	closing atomic.Pointer[stretch]
}

// stretch is the outputs numbered above after and up to through.
type stretch struct{ after, through uint64 }

// request is one request of a client whose token was good.
type request struct {
	server      *Server
	agent       agent
	session     *session
	client      string // its id
	permissions []protocol.Permission
}

func (s *Server) admit(r *http.Request) (*request, error) {
	agent, err := s.agent(r.PathValue("mailbox"))
	if err != nil {
		return nil, err
	}
	if !hmac.Equal([]byte(httpserve.Bearer(r)), []byte(agent.token)) {
		return nil, errUnauthenticated()
	}
	return &request{server: s, agent: agent, session: s.sessionOf(agent)}, nil
}

func (s *Server) sessionOf(a agent) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.sessions[a.Mailbox]; known == nil || known.reset.Before(a.reset) {
		s.sessions[a.Mailbox] = &session{reset: a.reset, lease: newLease()}
	}
	return s.sessions[a.Mailbox]
}

// introduce reads who the client is and which permissions it keeps, and refuses it if it lacks the one needed.
func (q *request) introduce(header http.Header, needed protocol.Permission) error {
	q.client = header.Get(protocol.ClientHeader)
	if err := bus.CheckLine("client id", q.client, bus.MaxKey); err != nil {
		return err
	}
	all := protocol.Permissions()
	asked := header.Values(protocol.PermissionsHeader)
	if len(asked) == 0 {
		q.permissions = all
	}
	for _, word := range strings.FieldsFunc(strings.ToLower(strings.Join(asked, ",")), func(r rune) bool { return r == ',' || r == ' ' }) {
		if !slices.Contains(all, protocol.Permission(word)) {
			return protocol.Errorf(protocol.InvalidArgument, "%q is not a permission; use observe, interact, approve or terminate", word)
		}
		q.permissions = append(q.permissions, protocol.Permission(word))
	}
	q.session.lease.see(q.client)
	return q.require(needed)
}

func (q *request) may(permission protocol.Permission) bool {
	return permission == anyone || slices.Contains(q.permissions, permission)
}

// anyone stands for the permission of a method that needs none.
const anyone protocol.Permission = ""

func (q *request) require(permission protocol.Permission) error {
	if q.may(permission) {
		return nil
	}
	err := protocol.Errorf(protocol.Unauthorized, "this needs the permission %q, which the client's %s header leaves out", permission, strings.ToLower(protocol.PermissionsHeader))
	err.Permission = permission
	return err
}
