package main

import (
	"errors"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/process"
)

// The exit statuses.
const (
	exitRefused  = 2
	exitNotFound = 3
	exitShort    = 4
	exitFailed   = process.ExitFailed
)

// shortfall ends a verb that has printed its result, but did not get as far as it was asked to.
type shortfall struct {
	status int
	text   string
}

func (s *shortfall) Error() string { return s.text }

const sandboxAdvice = `A sandbox blocks the daemon's socket or its directory, or they belong to another user. No daemon was started.
In an agent's session, use supercode's MCP tools: list_agents, send_message, ask_agent, read_messages, message_status, spawn_agent, stop_agent, read_agent.
A session that lacks them gets them once its user has run ` + "`supercode setup`" + ` and started it again.`

// finish reports how a run ended, and gives its exit status.
func (a *app) finish(err error) int {
	if err == nil {
		return 0
	}
	if short, ok := errors.AsType[*shortfall](err); ok {
		note("%s", short.text)
		return short.status
	}
	note("supercode: %v", err)
	if errors.Is(err, client.ErrSandboxed) {
		note("%s", sandboxAdvice)
	}
	switch bus.CodeOf(err) {
	case bus.Invalid, bus.Forbidden, bus.Busy, bus.Unsupported:
		return exitRefused
	case bus.NotFound:
		return exitNotFound
	default:
		return exitFailed
	}
}
