package model

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// Reply is what the model does. The zero Reply says "ok". It thinks, then
// speaks, then calls its tools: Shell, Guarded, MCP and Calls, in that order.
type Reply struct {
	Thinking string
	// Text is sent in two deltas, unless Deltas gives the pieces instead.
	Text   string
	Deltas []string
	// Partial is messages that come before Text, as parts of one answer. Only the Responses API has them.
	Partial []string

	// Shell is a command for the harness's shell tool, which a world runs without asking.
	Shell string
	// Guarded is a command that needs approval first.
	Guarded string
	// MCP calls one of supercode's MCP tools by its plain name, such as send_message.
	MCP Call
	// Calls are sent as they are.
	Calls []Call

	// Status, if set, fails the request with that HTTP status, and Text as the error's message.
	Status int
	// Outage, if set, refuses this one request. Server.Refuse makes one stand.
	Outage Outage
	// Finish, if set, is the finishReason of a reply in Gemini's API, such as MALFORMED_FUNCTION_CALL.
	Finish string
	// Usage is 10 tokens in and 5 out, unless set.
	Usage Usage

	// Hold keeps the whole reply back until it is closed or received from.
	Hold <-chan struct{}
	// Pause does the same in mid-stream, after the first delta of text.
	Pause <-chan struct{}
}

// Usage counts tokens. Input leaves out Cached.
type Usage struct{ Input, Cached, Output int }

// Call is a tool call.
type Call struct {
	Name      string
	Input     string // a JSON object
	Namespace string // in the Responses API
	script    string
}

// CodeMode names a model to which Codex offers its own tools only from scripts, as it does to most real ones.
const CodeMode = "gpt-6.1-sol"

// Script gives the call that runs JavaScript in Codex's code mode.
func Script(source string) Call { return Call{Name: "exec", script: source} }

// Tool gives the call of a tool with an input that marshals as a JSON object.
func Tool[T any](name string, input T) Call {
	return Call{Name: name, Input: string(marshal(input))}
}

func marshal[T any](value T) json.RawMessage {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

// Shell and Guarded commands are wrapped in these, by which a world's permission
// rules tell them apart. Codex needs no wrapper, as its sandbox decides.
const (
	FreeShell    = "env sh -c"
	GuardedShell = "nice sh -c"
)

// resolve puts the reply in the terms of the harness that asked: Deltas and Calls hold everything.
func (r Reply) resolve(to Request) Reply {
	var calls []Call
	if r.Shell != "" {
		calls = append(calls, shellCall(to, r.Shell, false))
	}
	if r.Guarded != "" {
		calls = append(calls, shellCall(to, r.Guarded, true))
	}
	if r.MCP.Name != "" {
		calls = append(calls, mcpCall(to, r.MCP))
	}
	r.Calls = slices.Concat(calls, r.Calls)
	for i := range r.Calls {
		r.Calls[i].Input = cmp.Or(r.Calls[i].Input, "{}")
	}
	if r.Text == "" && len(r.Deltas) == 0 && len(r.Calls) == 0 {
		r.Text = "ok"
	}
	if len(r.Deltas) == 0 && r.Text != "" {
		runes := []rune(r.Text)
		half := (len(runes) + 1) / 2
		r.Deltas = []string{string(runes[:half]), string(runes[half:])}
	}
	r.Text = strings.Join(r.Deltas, "")
	r.Usage = cmp.Or(r.Usage, Usage{Input: 10, Output: 5})
	return r
}

func shellCall(to Request, command string, guarded bool) Call {
	type input struct {
		Command       string `json:"command,omitempty"`
		Description   string `json:"description,omitempty"`
		Cmd           string `json:"cmd,omitempty"`
		Yield         int    `json:"yield_time_ms,omitempty"`
		Permissions   string `json:"sandbox_permissions,omitempty"`
		Justification string `json:"justification,omitempty"`
	}
	if to.API == Responses {
		call := input{Cmd: command, Yield: 30_000}
		if guarded {
			call.Permissions, call.Justification = "require_escalated", "the script asks for it"
		}
		if slices.Contains(to.Tools, "functions.exec") {
			return Script("text((await tools.exec_command(" + string(marshal(call)) + ")).output)")
		}
		return Tool("exec_command", call)
	}
	shell := FreeShell
	if guarded {
		shell = GuardedShell
	}
	call := input{Command: shell + " '" + strings.ReplaceAll(command, "'", `'\''`) + "'", Description: "a scripted command"}
	return Tool(map[API]string{Messages: "Bash", Chat: "bash", Gemini: "run_shell_command"}[to.API], call)
}

// mcpCall uses the name on offer. A deferred tool is not on offer, but may be called all the same.
func mcpCall(to Request, call Call) Call {
	name := map[API]string{Messages: "mcp__supercode__", Responses: "mcp__supercode.", Chat: "supercode_", Gemini: "mcp_supercode_"}[to.API] + call.Name
	for _, tool := range to.Tools {
		if strings.Contains(tool, "supercode") && strings.HasSuffix(tool, call.Name) {
			name = tool
		}
	}
	if namespace, plain, ok := strings.Cut(name, "."); ok {
		return Call{Namespace: namespace, Name: plain, Input: call.Input}
	}
	return Call{Name: name, Input: call.Input}
}
