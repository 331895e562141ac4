package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
)

// The requests in which Codex asks the owner.
const (
	commandApproval    = "item/commandExecution/requestApproval"
	fileApproval       = "item/fileChange/requestApproval"
	permissionApproval = "item/permissions/requestApproval"
	userInput          = "item/tool/requestUserInput"
	elicitation        = "mcpServer/elicitation/request"
)

// request has the members of every kind.
type request struct {
	id     json.RawMessage
	method string
	raised *harness.Request

	ThreadID, TurnID, ItemID   string
	Reason, Command, GrantRoot string
	NetworkApprovalContext     struct{ Host string }
	Permissions                json.RawMessage
	Questions                  []struct {
		ID, Question string
		Options      []struct{ Label string }
	}
	ServerName, Message, Title, URL string
	RequestedSchema                 harness.Form
}

// asked raises a request, and reports whether it is of a kind that the owner can answer.
func (t *tracker) asked(message jsonrpc.Request) bool {
	t.catchUp(message.Method, "")
	r := harness.Parse[request](message.Params)
	r.id, r.method = message.ID, message.Method
	r.raised = &harness.Request{ID: string(message.ID), Kind: bus.Permission, Detail: message.Params}
	var summary string
	switch r.method {
	case commandApproval:
		summary = "Run " + cmp.Or(r.Command, "a command")
		if host := r.NetworkApprovalContext.Host; host != "" {
			summary += ", which connects to " + host
		}
	case fileApproval:
		summary = t.describeChange(r)
	case permissionApproval:
		summary = "Grant " + string(r.Permissions)
	case userInput:
		r.raised.Kind, r.raised.Questions, summary = bus.Question, len(r.Questions), r.questions()
	case elicitation:
		summary = strings.TrimSpace(r.ServerName + ": " + cmp.Or(r.Message, r.Title) + " " + r.URL)
		if len(r.RequestedSchema.Properties) > 0 {
			r.raised.Kind = bus.Question
		}
	default:
		return false
	}
	if r.Reason != "" {
		summary += " (" + r.Reason + ")"
	}
	r.raised.Summary = summary
	t.requests = append(t.requests, r)
	t.emit(harness.Event{Output: bus.Output{Kind: bus.RequestRaised}, Request: r.raised})
	return true
}

// describeChange also adds the diff to the request's detail: Codex sends it only with the item.
func (t *tracker) describeChange(r request) string {
	changes := t.changes[r.ItemID]
	if detail := harness.Parse[map[string]json.RawMessage](r.raised.Detail); detail != nil && changes != nil {
		detail["changes"] = changes
		r.raised.Detail, _ = json.Marshal(detail) // JSON that was just read
	}
	return "Change " + cmp.Or(paths(changes), r.GrantRoot, "files")
}

func (r request) questions() string {
	var lines []string
	for _, question := range r.Questions {
		var labels []string
		for _, option := range question.Options {
			labels = append(labels, option.Label)
		}
		lines = append(lines, harness.WithChoices(question.Question, labels))
	}
	return strings.Join(lines, "\n")
}

// withdraw closes the requests that have ended without an answer from us.
func (t *tracker) withdraw(ended func(request) bool) {
	t.requests = slices.DeleteFunc(t.requests, func(r request) bool {
		if ended(r) {
			t.emit(harness.Event{Output: bus.Output{Kind: bus.RequestClosed}, Request: r.raised})
		}
		return ended(r)
	})
}
