package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/jsonrpc"
)

// The requests in which Codex asks the owner.
const (
	commandApproval    = "item/commandExecution/requestApproval"
	fileApproval       = "item/fileChange/requestApproval"
	permissionApproval = "item/permissions/requestApproval"
	userInput          = "item/tool/requestUserInput"
	elicitation        = "mcpServer/elicitation/request"
)

// denialID marks the steer that carries a denial's reason, which is no input of the host's.
const denialID = "supercode-denial"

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
	RequestedSchema                 struct {
		Properties map[string]struct{ Type string }
	}
}

// asked raises a request, and reports whether it is of a kind that the owner can answer.
func (t *tracker) asked(message jsonrpc.Request) bool {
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
		r.raised.Kind, summary = bus.Question, r.questions()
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
		lines = append(lines, withChoices(question.Question, labels))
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

// answer has the members of every kind of response.
type answer struct {
	Decision    string                     `json:"decision,omitempty"`
	Permissions json.RawMessage            `json:"permissions,omitempty"`
	Scope       string                     `json:"scope,omitempty"`
	Answers     map[string]choice          `json:"answers,omitzero"`
	Action      string                     `json:"action,omitempty"`
	Content     map[string]json.RawMessage `json:"content,omitzero"`
	Meta        map[string]string          `json:"_meta,omitempty"`
}

type choice struct {
	Answers []string `json:"answers"`
}

func (r request) answer(decision bus.Decision, text string) (answer, error) {
	pick := func(once, session, denied string) string {
		return map[bus.Decision]string{bus.Allow: once, bus.AllowForSession: session, bus.Deny: denied}[decision]
	}
	if pick("known", "known", "known") == "" {
		return answer{}, fmt.Errorf("%q is not a decision", decision)
	}
	if r.raised.Kind == bus.Question && decision != bus.Deny && strings.TrimSpace(text) == "" {
		return answer{}, bus.Errorf(bus.Invalid, "this is a question; give an answer, or deny it")
	}
	switch r.method {
	case permissionApproval:
		granted := string(r.Permissions)
		return answer{Permissions: json.RawMessage(pick(granted, granted, "{}")), Scope: pick("turn", "session", "turn")}, nil
	case userInput:
		a := answer{Answers: map[string]choice{}}
		// A line answers each question. Any other text answers them all.
		lines := strings.Split(strings.TrimSpace(text), "\n")
		for i, question := range r.Questions {
			if decision == bus.Deny {
				break
			}
			if len(lines) == len(r.Questions) {
				text = strings.TrimSpace(lines[i])
			}
			a.Answers[question.ID] = choice{[]string{text}}
		}
		return a, nil
	case elicitation:
		a := answer{Action: pick("accept", "accept", "decline")}
		if decision == bus.AllowForSession {
			a.Meta = map[string]string{"persist": "session"}
		}
		var err error
		if decision != bus.Deny {
			a.Content, err = r.fill(text)
		}
		return a, err
	}
	return answer{Decision: pick("accept", "acceptForSession", "decline")}, nil
}

// fill completes an MCP server's form, from a JSON object or from the value of its one field.
func (r request) fill(text string) (map[string]json.RawMessage, error) {
	fields := r.RequestedSchema.Properties
	content := map[string]json.RawMessage{}
	if len(fields) == 0 {
		return content, nil
	}
	if strings.HasPrefix(strings.TrimSpace(text), "{") && json.Unmarshal([]byte(text), &content) == nil {
		return content, nil
	}
	names := slices.Sorted(maps.Keys(fields))
	value := []byte(text)
	if fields[names[0]].Type == "string" {
		value, _ = json.Marshal(text) // a string always marshals
	}
	if len(names) > 1 || !json.Valid(value) {
		return nil, bus.Errorf(bus.Invalid, "answer this form with a JSON object that has %s", strings.Join(names, ", "))
	}
	return map[string]json.RawMessage{names[0]: value}, nil
}

func (c *conn) Respond(ctx context.Context, id string, decision bus.Decision, text string) error {
	named := func(r request) bool { return r.raised.ID == id }
	var r request
	c.locked(func() {
		if i := slices.IndexFunc(c.requests, named); i >= 0 {
			r = c.requests[i]
		}
	})
	if r.raised == nil {
		return fmt.Errorf("codex no longer waits for request %s", id)
	}
	result, err := r.answer(decision, text)
	if err != nil {
		return err
	}
	// A response has no place for a reason. A steer sent first waits, and enters with the refusal.
	if decision == bus.Deny && strings.TrimSpace(text) != "" && r.TurnID != "" {
		reason := inputParams{Thread: r.ThreadID, Expected: r.TurnID, ClientID: denialID,
			Input: []part{{Type: "text", Text: "I denied that request: " + text}}}
		// A thread that takes no steer must still get its denial.
		if _, err := jsonrpc.Call[jsonrpc.Empty](ctx, &c.peer, reason.method(), reason); err != nil && !refused(err, "") {
			return err
		}
	}
	c.locked(func() { c.requests = slices.DeleteFunc(c.requests, named) })
	return jsonrpc.Reply(&c.peer, r.id, result)
}
