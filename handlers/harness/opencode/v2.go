package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
)

// v2 is the API of OpenCode 2. Inputs wait in a session's inbox, from which a run takes them between its steps.
type v2 struct {
	conn   *conn
	server *server
	tools  *mcpServer
	// toolNames gives the name of each call of the step under way, which only its first event has.
	toolNames map[string]string
}

// v2Answer is the wrapping of most answers.
type v2Answer[T any] struct {
	Data   T
	Cursor struct{ Next string }
}

type v2Prompt struct {
	Text   string   `json:"text"`
	Files  []v2File `json:"files,omitempty"`
	Resume bool     `json:"resume"`
}

type v2File struct {
	URI string `json:"uri"`
}

type v2Item struct{ ID, Type string }

func (v *v2) eventsPath() string { return "/api/event" }

func (v *v2) path(rest string) string { return "/api/session/" + v.conn.session.ID + rest }

// parseModel reads PROVIDER/MODEL or PROVIDER/MODEL#VARIANT.
func parseModel(name string) (m modelRef) {
	name, m.Variant, _ = strings.Cut(name, "#")
	m.Provider, m.ID, _ = strings.Cut(name, "/")
	return m
}

func (v *v2) open(ctx context.Context, id, model string) (string, string, error) {
	session, err := openSession[v2Answer[sessionInfo]](ctx, v.server, "/api/session", id)
	if err != nil {
		return "", "", err
	}
	id, path := session.Data.ID, "/api/session/"+session.Data.ID
	// What the last process left in the inbox is not in the conversation, and would enter it with the next prompt.
	left, err := get[v2Answer[[]v2Item]](ctx, v.server, path+"/inbox")
	for _, item := range left.Data {
		if err == nil && item.Type != "synthetic" {
			err = v.server.delete(ctx, path+"/inbox/"+item.ID)
		}
	}
	switch {
	case err != nil:
		return "", "", err
	case model != "":
		return id, model, post(ctx, v.server, path+"/model", map[string]modelRef{"model": parseModel(model)})
	}
	usual, err := get[v2Answer[modelRef]](ctx, v.server, "/api/model/default")
	return id, cmp.Or(session.Data.Model.name(), usual.Data.name()), err
}

func (v *v2) addTools(ctx context.Context, server mcpServer) error {
	v.tools = &server
	_, err := call[none](ctx, v.server, http.MethodPut, "/api/experimental/mcp/"+serverName, mcpAddition{Config: server})
	return err
}

// restoreTools adds our MCP server again if it has gone, as it does when OpenCode unloads an idle project.
func (v *v2) restoreTools(ctx context.Context) error {
	if v.tools == nil {
		return nil
	}
	type server struct{ Name string }
	servers, err := get[v2Answer[[]server]](ctx, v.server, "/api/mcp")
	if err != nil || slices.Contains(servers.Data, server{serverName}) {
		return err
	}
	return v.addTools(ctx, *v.tools)
}

func (v *v2) models(ctx context.Context) ([]modelInfo, error) {
	known, err := get[v2Answer[[]struct {
		modelRef
		Capabilities struct{ Input []string }
		Limit        struct{ Context int64 }
	}]](ctx, v.server, "/api/model")
	var models []modelInfo
	for _, m := range known.Data {
		models = append(models, modelInfo{m.name(), slices.Contains(m.Capabilities.Input, "image"), m.Limit.Context})
	}
	return models, err
}

func (v *v2) rules(ctx context.Context) ([]rule, error) {
	agents, err := get[v2Answer[[]struct{ Permissions []rule }]](ctx, v.server, "/api/agent")
	if len(agents.Data) == 0 {
		return nil, err
	}
	return agents.Data[0].Permissions, nil // the default agent is first
}

func (v *v2) send(ctx context.Context, in *input) error {
	if !in.steer {
		if err := v.restoreTools(ctx); err != nil {
			return err
		}
	}
	prompt := v2Prompt{Text: in.text, Resume: !in.steer}
	for _, image := range in.images {
		prompt.Files = append(prompt.Files, v2File{harness.DataURL(image.MimeType, image.Data)})
	}
	item, err := call[v2Answer[v2Item]](ctx, v.server, http.MethodPost, v.path("/prompt"), prompt)
	in.key = item.Data.ID
	return err
}

// takeBack succeeds even if a new run has just taken the input. The next event about it tells.
func (v *v2) takeBack(ctx context.Context, in *input) error {
	return v.server.delete(ctx, v.path("/inbox/"+in.key))
}

func (v *v2) interrupt(ctx context.Context) error {
	return post(ctx, v.server, v.path("/interrupt"), none{})
}

func (v *v2) compact(ctx context.Context) error {
	return post(ctx, v.server, v.path("/compact"), none{})
}

func (v *v2) permit(ctx context.Context, r *request, denial string) error {
	type reply struct {
		Decision string `json:"decision"`
		Message  string `json:"message,omitempty"`
	}
	return post(ctx, v.server, "/api/session/"+r.session+"/permission/"+r.ID+"/reply", reply{verdict(denial), denial})
}

func (v *v2) answer(ctx context.Context, r *request, answers []string) error {
	path := "/api/session/" + r.session + "/form/" + r.ID
	if answers == nil {
		return v.server.delete(ctx, path+"?message="+url.QueryEscape("Your user declined to answer."))
	}
	values := map[string]json.RawMessage{}
	for i, q := range r.questions {
		values[q.key] = formValue(q.kind, answers[i])
	}
	return post(ctx, v.server, path+"/reply", map[string]map[string]json.RawMessage{"answer": values})
}

// formValue spells an answer as a field of that kind takes it. The server refuses one that does not fit, and says why.
func formValue(kind, answer string) json.RawMessage {
	text, _ := bus.Encode(answer) // a string always encodes
	switch {
	case kind == "multiselect":
		return json.RawMessage("[" + string(text) + "]")
	case kind != "string" && json.Valid([]byte(answer)):
		return json.RawMessage(answer)
	}
	return text
}

func (v *v2) recall(ctx context.Context, each func(string)) error {
	for query := "order=asc"; ; {
		page, err := get[v2Answer[[]struct{ Text string }]](ctx, v.server, v.path("/message?type=user&limit=100&"+query))
		for _, m := range page.Data {
			each(m.Text)
		}
		if err != nil || len(page.Data) == 0 || page.Cursor.Next == "" {
			return err
		}
		query = "cursor=" + url.QueryEscape(page.Cursor.Next)
	}
}
