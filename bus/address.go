package bus

import (
	"strings"
)

const (
	addressPrefix = "sc:"
	// AgentKind is the Kind of an address that names an agent rather than a session.
	AgentKind = "agent"
)

// Address is a recipient as it was typed: NAME, NAME@MACHINE or sc:MACHINE:KIND:ID.
type Address struct {
	Machine string // empty means this one
	Name    string // empty in a full address
	Kind    string // AgentKind or a harness
	ID      string // the agent's or the session's
}

// ParseAddress reads a recipient. It ignores surrounding space and a leading @.
func ParseAddress(typed string) (Address, error) {
	text := unmarked(typed)
	if err := CheckLine("recipient", text, 4*MaxName); err != nil {
		return Address{}, err
	}
	if rest, full := strings.CutPrefix(text, addressPrefix); full {
		parts := strings.SplitN(rest, ":", 3)
		if len(parts) != 3 || parts[0] == "" || parts[1] == "" || parts[2] == "" {
			return Address{}, Errorf(Invalid, "%q is not an address; use sc:MACHINE:agent:ID or sc:MACHINE:HARNESS:SESSION_ID", typed)
		}
		return Address{Machine: strings.ToLower(parts[0]), Kind: parts[1], ID: parts[2]}, nil
	}
	name, machine, remote := strings.Cut(text, "@")
	if name == "" || remote && (machine == "" || strings.Contains(machine, "@")) {
		return Address{}, Errorf(Invalid, "%q is not a recipient; use NAME or NAME@MACHINE, as `supercode who` lists them", typed)
	}
	return Address{Name: name, Machine: strings.ToLower(machine)}, nil
}

func (a Address) String() string {
	switch {
	case a.Name == "":
		return addressPrefix + a.Machine + ":" + a.Kind + ":" + a.ID
	case a.Machine == "":
		return a.Name
	}
	return a.Name + "@" + a.Machine
}

// Slug reduces text to a subject token, [a-z0-9_-]*, of at most 40 bytes.
func Slug(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_'
	})
	return strings.TrimRight(Clip(strings.Join(words, "-"), 40), "-")
}

// unmarked drops the space around a name, and the @ that people put before one.
func unmarked(typed string) string {
	return strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(typed), "@"))
}
