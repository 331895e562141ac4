package opencode

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// request is a permission request or some questions, from the session or from a subagent of its.
type request struct {
	harness.Request
	session string

	action    string
	resources []string
	// patterns are what OpenCode offers to allow from now on.
	patterns []string

	questions []question
}

type question struct {
	key, text string
	choices   []string
	kind      string // of a field of version 2's form
}

// rule is one of OpenCode's permissions.
type rule struct{ Action, Resource, Effect string }

// freeShell reports whether any command runs without asking, as it does until its user says otherwise. The last rule that matches decides.
func freeShell(rules []rule) bool {
	for _, r := range slices.Backward(rules) {
		if r.Resource == "*" && slices.Contains([]string{"*", "bash", "shell"}, r.Action) {
			return r.Effect == "allow"
		}
	}
	return false
}

// covers matches as OpenCode does: "git *" also stands for a bare "git".
func (r rule) covers(action, resource string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(r.Resource), `\*`, ".*")
	if head, ok := strings.CutSuffix(pattern, " .*"); ok {
		pattern = head + "( .*)?"
	}
	matched, _ := regexp.MatchString("(?s)^"+pattern+"$", resource)
	return matched && r.Action == action
}

// allowed reports whether a permission request needs nobody's answer.
func (c *conn) allowed(r *request) bool {
	if tool, ok := strings.CutPrefix(r.action, toolPrefix); c.unattended || ok && slices.Contains(harness.ToolNames(), tool) {
		return true
	}
	for _, resource := range r.resources {
		if !slices.ContainsFunc(c.granted, func(grant rule) bool { return grant.covers(r.action, resource) }) {
			return false
		}
	}
	return len(r.resources) > 0
}

// askedPermission takes a request. command is the whole of a shell command, of which the resources are parts.
func (c *conn) askedPermission(ctx context.Context, r *request, command string) {
	if c.allowed(r) {
		c.must(ignoreWithdrawn(c.api.permit(ctx, r, "")))
		return
	}
	r.Kind, r.Summary = bus.Permission, command
	if command == "" {
		r.Summary = r.action + " " + strings.Join(r.resources, ", ")
	}
	c.raise(r)
}

func (c *conn) askedQuestions(r *request) {
	var lines []string
	for _, q := range r.questions {
		lines = append(lines, harness.WithChoices(q.text, q.choices))
	}
	r.Kind, r.Summary = bus.Question, strings.Join(lines, "\n")
	c.raise(r)
}

func (c *conn) raise(r *request) {
	c.requests[r.ID] = r
	c.Request(bus.RequestRaised, &r.Request)
}

func (c *conn) closeRequests(matches func(*request) bool) {
	for id, r := range c.requests {
		if matches(r) {
			delete(c.requests, id)
			c.Request(bus.RequestClosed, &r.Request)
		}
	}
}

func (c *conn) closeRequest(id string) { c.closeRequests(func(r *request) bool { return r.ID == id }) }

func ignoreWithdrawn(err error) error {
	if refusedWith(err, http.StatusNotFound) {
		return nil
	}
	return err
}

func (c *conn) Respond(ctx context.Context, id string, decision bus.Decision, text string) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.requests[id]
	switch {
	case r == nil:
		return fmt.Errorf("opencode no longer waits for request %s", id)
	case r.Kind == bus.Question && decision == bus.Deny && text == "":
		err = c.api.answer(ctx, r, nil)
	case r.Kind == bus.Question && decision == bus.Deny:
		err = c.api.answer(ctx, r, slices.Repeat([]string{stdio.Denial(text)}, len(r.questions)))
	case r.Kind == bus.Question:
		err = c.api.answer(ctx, r, harness.Answers(text, len(r.questions)))
	case decision == bus.Deny:
		// Without a reason, OpenCode would end the turn.
		err = c.api.permit(ctx, r, strings.TrimSuffix(stdio.Denial(text), ": "))
	default:
		err = c.api.permit(ctx, r, "")
	}
	if err != nil {
		return err
	}
	delete(c.requests, id)
	// Version 2 would save its own "always" for the whole project.
	if decision == bus.AllowForSession {
		for _, pattern := range r.patterns {
			c.granted = append(c.granted, rule{Action: r.action, Resource: pattern})
		}
	}
	return nil
}
