package projections

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"supercode/bus"
)

// Resolve finds a recipient on this machine. An agent's name wins over a
// session's, and a live session's over one that has gone.
func (v *View) Resolve(typed string) (Mailbox, error) {
	address, err := bus.ParseAddress(typed)
	if err != nil {
		return Mailbox{}, err
	}
	if !v.isHere(address) {
		return Mailbox{}, v.elsewhere(address)
	}
	if address.Name == "" {
		return v.resolveAddress(address)
	}
	if agent, found := v.AgentNamed(address.Name); found {
		return agent, nil
	}
	named := v.sessionsNamed(address.Name)
	for _, wins := range []func(Mailbox) bool{
		func(b Mailbox) bool { return b.State().Live() },
		func(Mailbox) bool { return true },
	} {
		matches := slices.DeleteFunc(slices.Clone(named), func(b Mailbox) bool { return !wins(b) })
		if len(matches) == 1 {
			return matches[0], nil
		}
		if len(matches) > 1 {
			return Mailbox{}, v.ambiguous(address.Name, matches)
		}
	}
	return Mailbox{}, v.unknown(address.Name)
}

func (v *View) resolveAddress(address bus.Address) (Mailbox, error) {
	id := strings.ToLower(address.ID)
	if address.Kind != bus.AgentKind {
		id = v.text(sessionKey(address.Kind, address.ID))
	}
	b, found := v.Mailbox(id)
	switch {
	case !found:
		return b, bus.Errorf(bus.NotFound, "nobody has the address %s; `supercode who` lists who is there", address)
	case b.Deleted:
		return b, bus.Errorf(bus.NotFound, "%s, the agent at %s, was deleted", b.Name(), address)
	}
	return b, nil
}

func (v *View) sessionsNamed(name string) []Mailbox { return v.mailboxesUnder(namePrefix(name)) }

// AgentNamed finds the agent of that name.
func (v *View) AgentNamed(name string) (Mailbox, bool) {
	id := v.text(agentKey(name))
	if id == "" {
		return Mailbox{}, false
	}
	return v.Mailbox(id)
}

func (v *View) ambiguous(name string, matches []Mailbox) error {
	const shown = 10
	var choices strings.Builder
	for _, b := range matches[:min(len(matches), shown)] {
		fmt.Fprintf(&choices, "\n  %s (%s, in %s)", v.Address(b), b.State(), b.Session.Cwd)
	}
	return bus.Errorf(bus.NotFound, "%d sessions are named %q; use one's address, or name it with `supercode name`:%s", len(matches), name, &choices)
}

func (v *View) unknown(name string) error {
	typed := fold(name)
	nearest, least := "", max(2, len(typed)/3)+1
	var names []string
	for _, b := range v.Mailboxes() {
		names = append(names, b.Name())
	}
	for _, link := range v.Links() {
		for _, peer := range v.Seen(link.Machine) {
			names = append(names, peer.Name)
		}
	}
	for _, known := range names {
		candidate, _, _ := strings.Cut(fold(known), "@")
		distance := levenshtein.ComputeDistance(typed, candidate)
		part := strings.Contains(candidate, typed) && len(typed) > 2
		if part {
			distance = min(distance, 2)
		}
		if distance < least && (part || 2*distance <= len(typed)) {
			nearest, least = known, distance
		}
	}
	if nearest != "" {
		return bus.Errorf(bus.NotFound, "no agent or session is named %q; did you mean %q?", name, nearest)
	}
	return bus.Errorf(bus.NotFound, "no agent or session is named %q; `supercode who` lists them, and `supercode agent create` makes one", name)
}

// BySession finds the mailbox that a session has, or once had.
func (v *View) BySession(harness, id string) (Mailbox, bool) {
	b, found := v.Mailbox(v.text(sessionKey(harness, id)))
	return b, found && !b.Deleted
}

// ByProcess finds the live session that has that process to itself.
func (v *View) ByProcess(pid int) (Mailbox, bool) {
	id := v.text(pidKey(pid))
	if id == "" {
		return Mailbox{}, false
	}
	return v.Mailbox(id)
}

// SessionOf finds the recorded session inside which caller runs.
func (v *View) SessionOf(caller bus.Caller) (Mailbox, bool) {
	for _, pid := range caller.Ancestors {
		if b, found := v.ByProcess(pid); found {
			return b, true
		}
	}
	if left := caller.LeftBy; left != nil {
		return v.BySession(left.Harness, left.ID)
	}
	if caller.Session == nil {
		return Mailbox{}, false
	}
	b, found := v.BySession(caller.Session.Harness, caller.Session.ID)
	return b, found && b.Session.ID == caller.Session.ID
}

// IsSession reports whether caller runs inside a session, recorded or not.
func (v *View) IsSession(caller bus.Caller) bool {
	if caller.InSession() {
		return true
	}
	_, found := v.SessionOf(caller)
	return found
}

// Acting finds the mailbox for which caller acts: the plain one that as names,
// else its own session's, else the owner's.
func (v *View) Acting(caller bus.Caller, as string) (Mailbox, error) {
	own, inSession := v.SessionOf(caller)
	switch {
	case as != "" && (inSession || caller.InSession()):
		return Mailbox{}, bus.Errorf(bus.Forbidden, "--as is the owner's; a session always acts as itself")
	case as != "":
		b, err := v.Resolve(as)
		if err == nil && !b.Plain() {
			err = bus.Errorf(bus.Invalid, "--as takes a plain mailbox, but %s is a %s session; make one with `supercode agent create NAME`", b.Name(), b.Harness())
		}
		return b, err
	case inSession && own.Deleted:
		return own, bus.Errorf(bus.NotFound, "this session's agent, %s, was deleted", own.Name())
	case inSession:
		return own, nil
	case caller.LeftBy != nil:
		return Mailbox{}, bus.Errorf(bus.Forbidden, "this process was left behind by a session of %s that supercode does not know, and acts for nobody", caller.LeftBy.Harness)
	case caller.Session != nil:
		return Mailbox{}, bus.Errorf(bus.Failed, "this %s session could not be recorded; see `supercode daemon logs`", caller.Session.Harness)
	}
	owner, _ := v.Mailbox(v.Machine().Owner)
	return owner, nil
}

// Unused gives a mailbox token for name that nobody has ever had.
func (v *View) Unused(name string) string {
	base := bus.Slug(name)
	id := base
	if base == "" {
		base = "agent"
	}
	for n := 2; id == "" || id == SystemMailbox || v.get(mailboxKey(id), func([]byte) {}); n++ {
		id = fmt.Sprintf("%s-%d", base, n)
	}
	return id
}

// SystemMailbox sends notices, and takes no mail.
const SystemMailbox = "supercode"

// IsPresent reports whether caller runs inside a session that is recorded as live.
func (v *View) IsPresent(caller bus.Caller) bool {
	b, found := v.SessionOf(caller)
	return found && b.Session.State.Live()
}
