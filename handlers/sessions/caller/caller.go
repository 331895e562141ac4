// Package caller works out which session, if any, this process runs inside.
package caller

import (
	"iter"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

// Derive describes a process from its ancestors, nearest first, its variables
// and, in an MCP call, the request's _meta. Variables alone prove nothing, as
// they are inherited: the session is that of the nearest harness that names one.
func Derive(harnesses []harness.Harness, ancestors iter.Seq[proc.Description], getenv func(string) string, meta []byte) bus.Caller {
	caller := bus.Caller{Homes: map[string]string{}}
	var identifiers []harness.Identifier
	for _, h := range harnesses {
		if identifier, ok := h.(harness.Identifier); ok {
			identifiers = append(identifiers, identifier)
			if dir := identifier.Home(getenv); dir != "" {
				caller.Homes[h.Info().Name] = dir
			}
		}
	}
	var host harness.Identifier
	for ancestor := range ancestors {
		if host != nil && host.Role(ancestor) != harness.Wrapper {
			break
		}
		caller.Ancestors = append(caller.Ancestors, ancestor.PID)
		for _, identifier := range identifiers {
			if host != nil || identifier.Role(ancestor) != harness.Host {
				continue
			}
			caller.Session = identifier.Identify(ancestor, getenv, meta)
			if caller.Session != nil {
				host = identifier
			}
		}
	}
	return caller
}
