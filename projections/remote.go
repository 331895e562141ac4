package projections

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"supercode/bus"
)

// Remote makes a Mailbox the stand-in for a name on another machine. It holds
// the mail that was sent there, which the link forwards and the mailer leaves alone.
type Remote struct {
	Machine string `json:"machine"`
	Name    string `json:"name"`    // NAME@MACHINE, or the address if no name is known
	Address string `json:"address"` // where mail for it goes
	// Vouched is true, of a sender, if it counts as one without permission prompts.
	Vouched bool `json:"-"`
}

// StandIn gives the mailbox of a party on another machine. Its id follows from the
// name, so it needs no event of its own, and has "--" in it, which no other id has.
func StandIn(machine string, party bus.Party) Mailbox {
	address := party.On(machine).String()
	remote := &Remote{Machine: machine, Name: address, Address: address}
	if party.Name != "" {
		remote.Name = party.Name + "@" + machine
	}
	known := cmp.Or(fold(party.Name), party.Kind+":"+party.ID)
	id := bus.Slug(known) + "--" + machine
	if bus.Slug(known) != known {
		id = fmt.Sprintf("%s--%.6x", id, sha256.Sum256([]byte(known)))
	}
	return Mailbox{ID: id, Remote: remote}
}

// Recipient is Resolve for mail, which may also go to another machine. Only that machine knows whether the name exists.
func (v *View) Recipient(typed string) (Mailbox, error) {
	address, err := bus.ParseAddress(typed)
	if err != nil || v.isHere(address) {
		return v.Resolve(typed)
	}
	link, err := v.FindLink(address.Machine)
	if err != nil {
		return Mailbox{}, err
	}
	party := bus.Party{Kind: address.Kind, ID: address.ID}
	if address.Name != "" {
		party.Name, err = bus.CleanName(address.Name)
	} else if seen, found := v.SeenAt(link.Machine, party.On(link.Machine).String()); found {
		party.Name = strings.TrimSuffix(seen.Name, "@"+link.Machine)
	}
	return StandIn(link.Machine, party), err
}

func (v *View) isHere(address bus.Address) bool {
	return address.Machine == "" || bus.Slug(address.Machine) == v.Machine().Name
}

// elsewhere refuses an address on another machine, where only mail can go.
func (v *View) elsewhere(address bus.Address) error {
	if _, err := v.FindLink(address.Machine); err != nil {
		return err
	}
	return bus.Errorf(bus.Invalid, "%s is on another machine, and only mail crosses a link; run this on %s", address, address.Machine)
}

// StandIns gives the ids of a machine's mailboxes here.
func (v *View) StandIns(machine string) []string { return v.fields(remotePrefix(machine)) }

// Seen gives what a machine last showed of itself.
func (v *View) Seen(machine string) []bus.Peer { return loadAll[bus.Peer](v, presencePrefix(machine)) }

// remotePeers gives the other machines' rows in `who`. They count only the mail from this machine.
func (v *View) remotePeers() []bus.Peer {
	var peers []bus.Peer
	for _, link := range v.Links() {
		for _, peer := range v.Seen(link.Machine) {
			peer.Stale, peer.Unread, peer.Held = link.State != bus.Up, v.Count(Unread(peer.Mailbox)), v.Count(Held(peer.Mailbox))
			peers = append(peers, peer)
		}
	}
	return peers
}

// keepStandIns makes the mailbox of a message's remote party.
func (tx *Tx) keepStandIns(m bus.Message) {
	id, remote := m.ToMailbox, Remote{Machine: m.ToMachine, Name: m.ToName, Address: m.To}
	if m.FromMachine != "" && m.Kind != bus.Notice {
		id, remote = m.FromMailbox, Remote{Machine: m.FromMachine, Name: m.FromName, Address: m.From}
	}
	if remote.Machine != "" && !tx.get(mailboxKey(id), func([]byte) {}) {
		tx.saveMailbox(Mailbox{ID: id, Created: m.CreatedAt, Remote: &remote})
		tx.set(remotePrefix(remote.Machine).and(id), nil)
	}
}

// SeenAt finds a row of another machine's `who` by its address.
func (v *View) SeenAt(machine, address string) (bus.Peer, bool) {
	return load[bus.Peer](v, presenceKey(machine, address))
}
