package harness

import (
	"supercode/bus"
	"supercode/handlers/harness/dotfile"
)

// Server is supercode's MCP server, as a harness is to run it.
type Server struct {
	Program string // absolute
	Home    string
	Tools   []string
}

// Registrar is a Harness whose own sessions can be given the MCP tools.
type Registrar interface {
	// Registration gives the settings that run the server and pre-approve its tools, in the user's files under that environment.
	Registration(getenv func(string) string, server Server) []dotfile.File
}

// Need is the oldest release of a harness with which a door is known to work.
type Need struct {
	Door    bus.Door
	Version string
}

// Versioned is a Harness whose program prints its release for --version.
type Versioned interface {
	Needs() []Need
}

// Examiner is a Harness with a door into sessions that the daemon does not host.
type Examiner interface {
	// Examine checks that door, given the harness's live sessions outside the daemon.
	Examine(getenv func(string) string, sessions []bus.Peer) []bus.Finding
}
