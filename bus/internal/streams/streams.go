// Package streams names the two JetStream streams and reads pages of them, for the packages that make and use them.
package streams

import (
	"path/filepath"

	"supercode/bus/sys/home"
)

// The streams, and the subjects of TURNS.
const (
	Events      = "EVENTS"
	Turns       = "TURNS"
	TurnsPrefix = "turns."
)

// Account is the account that owns the streams.
const Account = "DAEMON"

// OutsideAPI is the prefix under which other processes reach JetStream.
const OutsideAPI = "JS.supercode.API."

// FormatKey is the entry of the metadata of EVENTS that holds the log's format.
const FormatKey = "supercode.format"

// The directories within a stream's.
const (
	BlocksDir    = "msgs"
	ConsumersDir = "obs"
)

// Path joins names to a stream's directory.
func Path(dir home.Dir, stream string, names ...string) string {
	return filepath.Join(dir.Log(), "jetstream", Account, "streams", stream, filepath.Join(names...))
}
