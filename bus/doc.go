// Package bus is the vocabulary that every other package speaks: the nouns,
// the events of the log, the requests with their subjects, and the limits.
// It imports nothing of ours.
package bus

// Version is the release. scripts/release stamps it at link time.
var Version = "dev"

// LogFormat is the version of the events in the log. A daemon refuses a log
// that holds a higher one.
const LogFormat = 2
