package projections

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"supercode/bus"
)

// Mailbox is an agent, a session, or an agent with its session.
type Mailbox struct {
	ID      string      `json:"id"`
	Created time.Time   `json:"created"`
	Agent   *bus.Agent  `json:"agent,omitempty"`
	Session bus.Session `json:"session,omitzero"`
	Remote  *Remote     `json:"remote,omitempty"`
	Deleted bool        `json:"deleted,omitempty"`
	// Reset is when its session was last forgotten.
	Reset time.Time `json:"reset,omitzero"`
	// Bound is when it last gained or lost a session. An older launch record cannot change that.
	Bound time.Time `json:"bound,omitzero"`
	// Handover is its last, unless it has been reset since.
	Handover bus.Handover `json:"handover,omitzero"`
	// MovedTo is the agent to which this session's mailbox was given.
	MovedTo string `json:"moved_to,omitempty"`

	// Turn is the open turn: a runtime's, or a terminal's while its transcript is followed. It stays open if the daemon ends under it.
	Turn   *bus.Turn  `json:"turn,omitempty"`
	Tokens bus.Tokens `json:"tokens,omitzero"`
	// Context is how full its model's window was after the last turn that said.
	Context bus.Context `json:"context,omitzero"`
	// TeamTokens counts all that it and the workers under it have ever used.
	TeamTokens int64 `json:"team_tokens,omitempty"`
	// Trusted is true once a person has let the team of its present session have workers of any freedom.
	Trusted bool `json:"trusted,omitempty"`
	// Spoken is true once a model has completed a turn of the present session.
	Spoken bool `json:"spoken,omitempty"`
	// Approvals counts its requests that wait for the owner.
	Approvals int `json:"approvals,omitempty"`
	// Full is true if the running turn has been shown as much mail as a model gets at once.
	Full bool `json:"full,omitempty"`

	Delivery Delivery `json:"delivery,omitzero"`
}

// Name is what people call it.
func (b Mailbox) Name() string {
	switch {
	case b.Remote != nil:
		return b.Remote.Name
	case b.Agent != nil:
		return b.Agent.Name
	case b.Session.Name != "":
		return b.Session.Name
	case b.Session.Cwd == "":
		return b.Session.Harness
	}
	// An @ would read as NAME@MACHINE.
	return b.Session.Harness + "-" + strings.ReplaceAll(filepath.Base(b.Session.Cwd), "@", "")
}

// Plain reports whether it is a mailbox for a script or a person.
func (b Mailbox) Plain() bool { return b.Agent != nil && !b.Hosted() && b.Session.ID == "" }

// Hosted reports whether it is an agent that the daemon starts and resumes.
func (b Mailbox) Hosted() bool { return b.Agent != nil && b.Agent.Harness != "" }

// Running reports whether the daemon hosts its process now.
func (b Mailbox) Running() bool { return b.Session.Door == bus.RuntimeDoor && b.Session.State.Live() }

// Freedom is how much it may do without a person's yes. A live session that has no prompts knows best whether it has a sandbox.
func (b Mailbox) Freedom() bus.Freedom {
	switch {
	case b.Remote != nil && b.Remote.Vouched:
		return bus.Free
	case b.Agent == nil, b.Session.Promptless && b.Session.State.Live():
		return b.Session.Freedom()
	}
	return max(b.Agent.Freedom(), b.Session.Freedom())
}

// MostFreedom is the freedom with which it may come to read mail that is sent to it now.
func (b Mailbox) MostFreedom() bus.Freedom {
	if b.Session.Switchable {
		return bus.Free
	}
	return b.Freedom()
}

// Harness is the program behind it, if any.
func (b Mailbox) Harness() string {
	if b.Hosted() {
		return b.Agent.Harness
	}
	return b.Session.Harness
}

// State is what it is doing. A plain mailbox is always idle.
func (b Mailbox) State() bus.Activity {
	switch {
	case b.Plain():
		return bus.SessionIdle
	case b.Session.State.Live():
		return b.Session.State
	case b.Hosted():
		return bus.SessionStopped
	}
	return bus.SessionGone
}

// Door is how mail enters it now.
func (b Mailbox) Door() bus.Door {
	switch {
	case b.Remote != nil:
		return bus.LinkDoor
	case b.Session.State.Live():
		return b.Session.Door
	case b.Hosted():
		return bus.RuntimeDoor
	}
	return bus.InboxDoor
}

// Mailbox finds a mailbox by its id, following a session's to the agent that it was bound to.
// A deleted agent's is found too.
func (v *View) Mailbox(id string) (Mailbox, bool) {
	b, found := loadPacked[Mailbox](v, mailboxKey(id))
	if b.MovedTo != "" {
		return v.Mailbox(b.MovedTo)
	}
	return b, found
}

// Mailboxes gives all agents and live sessions.
func (v *View) Mailboxes() []Mailbox { return v.mailboxesUnder(listedPrefix) }

// mailboxesUnder gives the mailboxes whose ids end the keys under prefix.
func (v *View) mailboxesUnder(prefix key) (boxes []Mailbox) {
	for _, id := range v.fields(prefix) {
		if b, found := v.Mailbox(id); found {
			boxes = append(boxes, b)
		}
	}
	return boxes
}

// Address is the full address of a mailbox.
func (v *View) Address(b Mailbox) string {
	if b.Remote != nil {
		return b.Remote.Address
	}
	address := bus.Address{Machine: v.Machine().Name, Kind: bus.AgentKind, ID: b.ID}
	if b.Agent == nil {
		address.Kind, address.ID = b.Session.Harness, b.Session.ID
	}
	return address.String()
}

// Identity names a mailbox.
func (v *View) Identity(b Mailbox) bus.Identity {
	return bus.Identity{ID: b.ID, Name: b.Name(), Address: v.Address(b)}
}

// Peer is a mailbox's row in `who`.
func (v *View) Peer(b Mailbox) bus.Peer {
	peer := bus.Peer{
		Address: v.Address(b), Name: b.Name(), Mailbox: b.ID, Owner: b.ID == v.Machine().Owner,
		Harness: b.Harness(), SessionID: b.Session.ID, Cwd: b.Session.Cwd, Model: b.Session.Model,
		State: b.State(), Since: cmp.Or(b.Session.Since, b.Created), Reason: b.Session.Reason, Door: b.Door(),
		Unread: v.Count(Unread(b.ID)), Held: v.Count(Held(b.ID)), Tokens: b.Tokens,
	}
	if b.Session.State.Live() {
		peer.PID = b.Session.Process.PID
	}
	switch pause := b.Delivery.Pause; {
	case pause.Kind != "" && peer.State != bus.SessionGone:
		peer.State, peer.Since, peer.Reason, peer.Until = bus.SessionPaused, pause.Since, pause.Reason, pause.Until
	case b.Approvals > 0 && b.Running():
		peer.State = bus.SessionWaiting
	}
	if parent, found := v.ParentOf(b); found {
		peer.Parent, peer.ParentMailbox = parent.Name(), parent.ID
	}
	if b.Context.Size > 0 {
		peer.Context = min(float64(b.Context.Used)/float64(b.Context.Size), 1)
	}
	if a := b.Agent; a != nil {
		peer.Agent, peer.Description = a.ID, a.Description
		peer.Cwd, peer.Model = cmp.Or(peer.Cwd, a.Cwd), cmp.Or(peer.Model, a.Model)
	}
	return peer
}

// Peers is `who`, sorted by name. With all, it includes the sessions that have gone.
func (v *View) Peers(all bool) []bus.Peer {
	var boxes []Mailbox
	if all {
		for _, value := range v.scan(allMailboxes, allMailboxes) {
			if b := unpack[Mailbox](value); !b.retired() && b.Remote == nil {
				boxes = append(boxes, b)
			}
		}
	} else {
		boxes = v.Mailboxes()
	}
	v.loadHeads(unreadKind, heldKind)
	peers := make([]bus.Peer, len(boxes))
	for i, b := range boxes {
		peers[i] = v.Peer(b)
	}
	peers = append(peers, v.remotePeers()...)
	slices.SortStableFunc(peers, func(a, b bus.Peer) int {
		return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))
	})
	return peers
}

func (b Mailbox) retired() bool { return b.Deleted || b.MovedTo != "" }

// Approvals gives the requests that wait for the owner, oldest first.
func (v *View) Approvals() []bus.Approval {
	approvals := loadAll[bus.Approval](v, allApprovals)
	for i, approval := range approvals {
		b, _ := v.Mailbox(approval.Mailbox)
		approvals[i] = v.WholeApproval(approval)
		approvals[i].Agent = b.Name()
	}
	slices.SortStableFunc(approvals, func(a, b bus.Approval) int { return a.Since.Compare(b.Since) })
	return approvals
}

// ApprovalsOf gives one mailbox's requests that wait for the owner, as the log has them: see WholeApproval.
func (v *View) ApprovalsOf(b Mailbox) []bus.Approval {
	if b.Approvals == 0 {
		return nil
	}
	return loadAll[bus.Approval](v, allApprovals.and(b.ID))
}

// Outside reports whether its session is live in a process on this machine that the daemon does not host.
func (b Mailbox) Outside() bool {
	return b.Session.State.Live() && b.Session.Door != bus.RuntimeDoor
}
