package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
)

const (
	toolRequest  = "can_use_tool"
	formRequest  = "elicitation"
	questionTool = "AskUserQuestion"
)

// prompt is a request for the owner: a permission prompt, the model's questions, or an MCP server's form.
type prompt struct {
	Subtype     string          `json:"subtype"`
	Tool        string          `json:"tool_name"`
	Input       json.RawMessage `json:"input"`
	Suggestions []permission    `json:"permission_suggestions"`

	// Why Claude Code asks.
	Reason       string    `json:"decision_reason_type"`
	AskRule      *struct{} `json:"matched_ask_rule"`
	SafetyCheck  *bool     `json:"classifier_approvable"`
	Interactive  bool      `json:"requires_user_interaction"`
	DefaultsToNo bool      `json:"default_to_no"`
	Unchecked    bool      `json:"auto_mode_unchecked"`

	Server  string       `json:"mcp_server_name"`
	Message string       `json:"message"`
	URL     string       `json:"url"`
	Form    harness.Form `json:"requested_schema"`

	raised bool // the owner has been asked
}

// toolInput is what we read of a tool's input.
type toolInput struct {
	Command     string `json:"command"`
	Prompt      string `json:"prompt"`
	File        string `json:"file_path"`
	Notebook    string `json:"notebook_path"`
	URL         string `json:"url"`
	Unsandboxed bool   `json:"dangerouslyDisableSandbox"`
	Questions   []struct {
		Question string `json:"question"`
		Options  []struct {
			Label string `json:"label"`
		} `json:"options"`
	} `json:"questions"`
}

type permission struct {
	Type        string `json:"type"`
	Rules       []rule `json:"rules"`
	Behavior    string `json:"behavior"`
	Destination string `json:"destination"`
}

type rule struct {
	Tool    string `json:"toolName"`
	Content string `json:"ruleContent,omitempty"`
}

type verdict struct {
	Behavior    string          `json:"behavior,omitempty"`
	Input       json.RawMessage `json:"updatedInput,omitempty"`
	Permissions []permission    `json:"updatedPermissions,omitempty"`
	Message     string          `json:"message,omitempty"`

	// For a form.
	Action  string                     `json:"action,omitempty"`
	Content map[string]json.RawMessage `json:"content,omitzero"`
}

func (p prompt) kind() bus.ApprovalKind {
	if p.Tool == questionTool || len(p.Form.Properties) > 0 {
		return bus.Question
	}
	return bus.Permission
}

func (p prompt) input() toolInput { return harness.Parse[toolInput](p.Input) }

func (p prompt) questions() int {
	if p.Tool != questionTool {
		return 0
	}
	return len(p.input().Questions)
}

func (p prompt) summary() string {
	if p.Subtype == formRequest {
		return strings.TrimSpace(p.Server + ": " + p.Message + " " + p.URL)
	}
	input := p.input()
	if p.kind() == bus.Permission {
		return p.Tool + ": " + cmp.Or(input.Command, input.File, input.Notebook, input.URL, string(p.Input))
	}
	var lines []string
	for _, q := range input.Questions {
		var labels []string
		for _, option := range q.Options {
			labels = append(labels, option.Label)
		}
		lines = append(lines, harness.WithChoices(q.Question, labels))
	}
	return strings.Join(lines, "\n")
}

func (p prompt) decide(decision bus.Decision, text string) (verdict, error) {
	switch {
	case decision == bus.Deny && p.Subtype == formRequest:
		return verdict{Action: "decline"}, nil
	case decision == bus.Deny:
		return verdict{Behavior: "deny", Message: cmp.Or(strings.TrimSpace(text), "The user declined.")}, nil
	case decision != bus.Allow && decision != bus.AllowForSession:
		return verdict{}, fmt.Errorf("%q is no decision; allow or deny the request", decision)
	case p.Subtype == formRequest:
		content, err := p.Form.Fill(text)
		return verdict{Action: "accept", Content: content}, err
	case p.kind() == bus.Question:
		input, err := p.answered(strings.TrimSpace(text))
		return verdict{Behavior: "allow", Input: input}, err
	case decision == bus.AllowForSession:
		return verdict{Behavior: "allow", Input: p.Input, Permissions: p.sessionRules()}, nil
	}
	return verdict{Behavior: "allow", Input: p.Input}, nil
}

// answered gives the input with the answers added.
func (p prompt) answered(text string) (json.RawMessage, error) {
	if text == "" {
		return nil, errors.New("this request is a question; give an answer, or deny it")
	}
	questions, answers := p.input().Questions, map[string]string{}
	for i, answer := range harness.Answers(text, len(questions)) {
		answers[questions[i].Question] = answer
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(p.Input, &fields) != nil || fields == nil {
		return nil, errors.New("the question cannot be read; deny it")
	}
	var err error
	fields["answers"], err = json.Marshal(answers)
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// sessionRules allow the like of this call until the process ends. Claude
// Code's own suggestions would write the user's settings or change the mode.
func (p prompt) sessionRules() []permission {
	var rules []rule
	for _, suggestion := range p.Suggestions {
		if suggestion.Type == "addRules" && suggestion.Behavior == "allow" {
			rules = append(rules, suggestion.Rules...)
		}
	}
	input := p.input()
	edits := p.Tool == "Edit" || p.Tool == "Write" || p.Tool == "NotebookEdit"
	if file := cmp.Or(input.File, input.Notebook); edits && filepath.IsAbs(file) {
		literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`)
		rules = append(rules, rule{Tool: "Edit", Content: "/" + literal.Replace(file)})
	}
	if len(rules) == 0 {
		return nil
	}
	return []permission{{Type: "addRules", Rules: rules, Behavior: "allow", Destination: "session"}}
}

// serve takes a control request of Claude Code's.
func (c *conn) serve(id string, request json.RawMessage) {
	switch p := harness.Parse[prompt](request); p.Subtype {
	case toolRequest, formRequest:
		c.prompts[id] = p
		c.triage(id, p, request)
	case "hook_callback":
		if input := harness.Parse[hookCall](request).Input; input.Subagent == "" {
			c.turns.prompted(input.Prompt)
		}
		_ = c.succeed(id, json.RawMessage("{}"))
	default:
		_ = c.send(command{Type: "control_response", Response: &reply{Subtype: "error", RequestID: id, Error: "supercode does not serve " + p.Subtype}})
	}
}

// triage allows an unattended agent's routine prompt, and raises any other. Bypass
// mode would not do: it is refused to root, and would skip more than the prompts.
func (c *conn) triage(id string, p prompt, request json.RawMessage) {
	conclude := func(allow bool) {
		switch _, waits := c.prompts[id]; {
		case !waits:
		case allow && c.answer(id, p, bus.Allow, "") == nil:
			delete(c.prompts, id)
		default:
			p.raised = true
			c.prompts[id] = p
			c.Request(bus.RequestRaised, &harness.Request{ID: id, Kind: p.kind(), Summary: p.summary(), Detail: request, Questions: p.questions()})
		}
	}
	routine := c.agent.Unattended && p.routine()
	if !routine || p.Reason != compoundReason {
		conclude(routine)
		return
	}
	c.request(control{Subtype: "get_settings"}, func(r response) {
		conclude(r.Error == "" && !asksAbout(r.Body.Settings.Permissions.Ask, p.input().Command))
	})
}

func (c *conn) withdraw(id string) {
	p := c.prompts[id]
	delete(c.prompts, id)
	if p.raised {
		c.Request(bus.RequestClosed, &harness.Request{ID: id, Kind: p.kind()})
	}
}

func (c *conn) answer(id string, p prompt, decision bus.Decision, text string) error {
	v, err := p.decide(decision, text)
	if err != nil {
		return err
	}
	body, err := bus.Encode(v)
	if err != nil {
		return err
	}
	return c.succeed(id, body)
}

func (c *conn) succeed(id string, body json.RawMessage) error {
	return c.send(command{Type: "control_response", Response: &reply{Subtype: "success", RequestID: id, Body: body}})
}

func (c *conn) Respond(_ context.Context, id string, decision bus.Decision, text string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, ok := c.prompts[id]
	if !ok {
		return errors.New("that request no longer waits for an answer")
	}
	if err := c.answer(id, p, decision, text); err != nil {
		return err
	}
	delete(c.prompts, id)
	return nil
}
