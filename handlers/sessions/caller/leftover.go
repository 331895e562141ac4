package caller

import (
	"slices"

	"supercode/bus"

	"supercode/handlers/harness"
)

// unknownSession is the id of no session, so its leftovers act for nobody.
const unknownSession = "unknown"

// LeftBy gives the session that left this process behind, as with nohup, or nil. No harness is above such a process
// any more, so the proof is that the orphan at the top of its tree was started with the session's variable.
// A process with a terminal is a person's, even in a tmux that a session once started.
func LeftBy(harnesses []harness.Harness, getenv func(string) string, orphan func() (environment []string, detached bool)) *bus.SessionKey {
	for _, h := range harnesses {
		info := h.Info()
		name, id := info.SessionVariable, getenv(info.SessionVariable)
		if id == "" {
			name, id = info.CommandVariable, unknownSession
		}
		if getenv(name) == "" {
			continue
		}
		if environment, detached := orphan(); detached && slices.Contains(environment, name+"="+getenv(name)) {
			return &bus.SessionKey{Harness: info.Name, ID: id}
		}
	}
	return nil
}
