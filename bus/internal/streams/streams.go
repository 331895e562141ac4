// Package streams names the two JetStream streams, for the packages that make and use them.
package streams

// The streams, and the subjects of TURNS.
const (
	Events      = "EVENTS"
	Turns       = "TURNS"
	TurnsPrefix = "turns."
)

// OutsideAPI is the prefix under which other processes reach JetStream.
const OutsideAPI = "JS.supercode.API."
