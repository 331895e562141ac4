package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
)

// denialID marks the steer that carries a denial's reason, which is no input of the host's.
const denialID = "supercode-denial"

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
		if decision != bus.Deny {
			for i, line := range harness.Answers(text, len(r.Questions)) {
				a.Answers[r.Questions[i].ID] = choice{[]string{line}}
			}
		}
		return a, nil
	case elicitation:
		a := answer{Action: pick("accept", "accept", "decline")}
		if decision == bus.AllowForSession {
			a.Meta = map[string]string{"persist": "session"}
		}
		var err error
		if decision != bus.Deny {
			a.Content, err = r.RequestedSchema.Fill(text)
		}
		return a, err
	}
	return answer{Decision: pick("accept", "acceptForSession", "decline")}, nil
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
		_, err := jsonrpc.Call[jsonrpc.Empty](ctx, &c.peer, reason.method(), reason)
		if err != nil && !refused(err, "") { // a thread that takes no steer must still get its denial
			return err
		}
		c.locked(func() {
			if err == nil && r.TurnID == c.turns[c.thread] { // it has its place among the inputs that hooks judge
				c.inputs = append(c.inputs, &offered{id: denialID, steerOnly: true, turn: r.TurnID})
			}
		})
	}
	c.locked(func() { c.requests = slices.DeleteFunc(c.requests, named) })
	return jsonrpc.Reply(&c.peer, r.id, result)
}
