package harness

import (
	"supercode/bus"
	"supercode/bus/sys/proc"
)

// Role is what a process above a caller is to a harness.
type Role int

// The roles.
const (
	Stranger Role = iota
	Host          // the harness itself
	Wrapper       // a launcher whose child is the harness
)

// Identifier is a Harness whose sessions can be told from the inside. Its
// methods run in every CLI call, so they must be quick.
type Identifier interface {
	// Home gives the directory in which the harness keeps its sessions' state under that environment.
	Home(getenv func(string) string) string
	Role(ancestor proc.Description) Role
	// Identify gives the session of host to which a process below it belongs,
	// from that process's own variables and, in an MCP call, the request's
	// _meta object. It gives nil if they name none.
	Identify(host proc.Description, getenv func(string) string, meta []byte) *bus.Session
}
