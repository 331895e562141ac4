package peer

// Tool is the only tool that a relay has.
const Tool = "SendMessage"

// Call is the input of a SendMessage call, less the fields that Claude Code adds.
type Call struct {
	To      string `json:"to"`
	Message string `json:"message"`
}

// The events for which a relay has hooks.
const (
	PromptHook = "UserPromptSubmit"
	ToolHook   = "PreToolUse"
)

// Hook is what a hook is asked.
type Hook struct {
	Event  string `json:"hook_event_name"`
	Prompt string `json:"prompt"`
	Tool   string `json:"tool_name"`
	Input  Call   `json:"tool_input"`
}

// Verdict is a hook's answer. The zero Verdict lets things go on.
type Verdict struct {
	Decision string     `json:"decision,omitempty"`
	Reason   string     `json:"reason,omitempty"`
	Tool     Permission `json:"hookSpecificOutput,omitzero"`
}

// Permission is a Verdict on a tool call.
type Permission struct {
	Event    string `json:"hookEventName"`
	Decision string `json:"permissionDecision"`
	Reason   string `json:"permissionDecisionReason"`
}

// Block keeps a prompt from the model and out of the history.
func Block(reason string) Verdict { return Verdict{Decision: "block", Reason: reason} }

// Deny keeps a tool call from running.
func Deny(reason string) Verdict {
	return Verdict{Tool: Permission{Event: ToolHook, Decision: "deny", Reason: reason}}
}
