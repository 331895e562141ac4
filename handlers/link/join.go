package link

import (
	"context"
	"errors"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/embedded/leaf"
)

// joinLimit bounds the wait for a hub that neither answers nor refuses.
const joinLimit = 20 * time.Second

func (l *Linker) startLeaf(token Token, instance string) (*network, error) {
	credential := token.Credential
	credential.Secret += "." + instance
	node, err := leaf.Dial(credential)
	if err != nil {
		return nil, err
	}
	return l.start(node, token.Machine, token.Hub)
}

// join connects to a token's hub. Another token of the same hub takes the place of the present one.
func (l *Linker) join(ctx context.Context, q bus.Invitation) (joined bus.Joined, err error) {
	token, err := ParseToken(q.Token)
	if err != nil {
		return joined, err
	}
	joined = bus.Joined{Machine: token.Machine, Hub: token.Hub}
	s := l.keyring.get()
	switch {
	case s.Hub != nil:
		return joined, bus.Errorf(bus.Invalid, "this machine is a hub; run `supercode link join` on the other one, or `supercode link leave` here first")
	case s.Joined != nil && (s.Joined.Pin != token.Pin || s.Joined.Machine != token.Machine):
		return joined, bus.Errorf(bus.Invalid, "this machine has joined the hub %s as %s; run `supercode link leave` first", s.Joined.Hub, s.Joined.Machine)
	}
	if _, err := client.Call(ctx, l.client, bus.RecordMachineName, bus.MachineNaming{Name: token.Machine, DryRun: true}); err != nil {
		return joined, err
	}
	// The instance is on disk before the hub binds the token to it.
	if err := l.keyring.change(func(*settings) error { return nil }); err != nil {
		return joined, err
	}

	l.halt()
	n, err := l.startLeaf(token, s.Instance)
	if err == nil {
		err = n.awaitHub(ctx, token.Addresses)
	}
	if err == nil {
		_, err = client.Call(ctx, l.client, bus.RecordMachineName, bus.MachineNaming{Name: token.Machine})
	}
	if err == nil {
		err = l.keyring.change(func(s *settings) error {
			s.Joined = &token
			return nil
		})
	}
	if err != nil {
		l.halt()
		err = errors.Join(err, l.resume())
		_, unrecorded := l.record(ctx)
		err = errors.Join(err, unrecorded)
	}
	return joined, err
}

// awaitHub waits until the link is up at both ends, the hub refuses, or each of its addresses has failed.
func (n *network) awaitHub(ctx context.Context, addresses []string) error {
	expired := time.After(joinLimit)
	for {
		reason := "it does not answer"
		select {
		case <-n.welcomed:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-expired:
		case <-n.troubled:
			trouble := n.node.Trouble()
			// A refusal may be for this machine's last connection, whose end the hub has yet to notice.
			if trouble.Failures <= len(addresses) {
				continue
			}
			if reason = trouble.Reason; trouble.Refused {
				return bus.Errorf(bus.Failed, "%s; get a new token with `supercode link invite` on %s, under a name that no other machine has", reason, n.hub)
			}
		}
		return bus.Errorf(bus.Failed, "the hub %s was not reached at %s: %s. Check that its daemon runs, or give its address there with `supercode link invite %s --address HOST:PORT`",
			n.hub, strings.Join(addresses, ", "), reason, n.self)
	}
}

// leave ends every link. On a hub, that ends every credential.
func (l *Linker) leave(ctx context.Context, _ bus.None) (bus.Unlinked, error) {
	err := l.keyring.change(func(s *settings) error {
		s.Hub, s.Joined = nil, nil
		return nil
	})
	if err != nil {
		return bus.Unlinked{}, err
	}
	l.halt()
	l.fault.Store(nil)
	return l.record(ctx)
}
