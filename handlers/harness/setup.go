package harness

import (
	"fmt"
	"strings"

	"supercode/bus"
	"supercode/bus/sys/dotfile"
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

// Releases is what is known of a harness's releases.
type Releases struct {
	Tested string
	// FormerTested, if set, is the tested release of the major version before, which works too.
	FormerTested string
	// Least, if set, is the release before which something is known not to work, and Lacks says what.
	Least, Lacks string
}

// Versioned is a Harness whose program prints its release for --version.
type Versioned interface {
	Releases() Releases
}

// LoginProbe asks a harness's program whether it is logged in. It calls no model.
type LoginProbe struct {
	Args []string
	// LoggedOut is in what the program prints if it is not.
	LoggedOut string
	Remedy    string
}

// Authenticated is a Harness that can tell whether it is logged in.
type Authenticated interface {
	// LoginProbe gives false if the program's answer would mean nothing under that environment.
	LoginProbe(getenv func(string) string) (LoginProbe, bool)
}

// Checker is a Harness with a door into sessions that the daemon does not host.
type Checker interface {
	// Examine checks that door, given the harness's live sessions outside the daemon.
	Examine(getenv func(string) string, sessions []bus.Peer) []bus.Finding
}

// Release gives the three numbers of a version, or nil if the word is none.
func Release(word string) []int {
	n := make([]int, 3)
	if _, err := fmt.Sscanf(strings.TrimPrefix(word, "v"), "%d.%d.%d", &n[0], &n[1], &n[2]); err != nil {
		return nil
	}
	return n
}
