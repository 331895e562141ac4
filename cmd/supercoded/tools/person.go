package tools

import (
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/all"
)

// question, as a tool's error, is put to the client's user by elicitation. The tool is then run again, with the answer.
type question string

func (q question) Error() string { return string(q) }

// person is what a call knows of the client's user.
type person int

const (
	personAbsent person = iota // cannot be asked, or gave no answer
	personUnasked
	personAccepted
	personDeclined
)

const consentInput = "consent"

func (q question) result() *mcp.CallToolResult {
	form := &mcp.ElicitParams{Message: string(q), RequestedSchema: json.RawMessage(`{"type":"object","properties":{}}`)}
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{consentInput: form}}
}

// personOf takes an answer for a person's only from a harness that started this server itself. Otherwise the client may be a model's own script.
func personOf(request *mcp.CallToolRequest, caller bus.Caller) person {
	if capabilities := request.ClientCapabilities(); capabilities == nil || capabilities.Elicitation == nil || !startedByHarness(caller) {
		return personAbsent
	}
	answer, answered := request.Params.InputResponses[consentInput].(*mcp.ElicitResult)
	switch {
	case !answered:
		return personUnasked
	case answer.Action == "accept":
		return personAccepted
	case answer.Action == "decline":
		return personDeclined
	}
	return personAbsent
}

func startedByHarness(caller bus.Caller) bool {
	if caller.Session == nil || len(caller.Ancestors) == 0 {
		return false
	}
	parent, _ := proc.Describe(caller.Ancestors[0])
	h, _ := all.Find(caller.Session.Harness)
	identifier, identifies := h.(harness.Identifier)
	return identifies && identifier.Role(parent) == harness.Host
}
