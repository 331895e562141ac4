package opencode

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
)

// v1 is the API of OpenCode 1. It has no queue of inputs: a message is stored in the conversation at once,
// and each step reads all that is there. So a steer is stored without starting a run, and deleted again if none reads it.
type v1 struct {
	conn   *conn
	server *server

	// opening is the id of the first part of the prompt that begins the turn, until the server
	// has stored it. The steers in behind wait for that, or they would overtake it.
	opening string
	behind  []*input
	prompt  *input

	step     v1Step
	lastStep string
	// runError is an error that ended a run outside any step. The server tells of that again, once it is idle.
	runError string
	// lastUser is the latest message with the user's role, whose parts follow it.
	lastUser string
	// lastRead is the latest one that a step has read.
	lastRead string
	// deleted are the later messages that were taken back. Their events can come after that.
	deleted []string
}

type v1Prompt struct {
	NoReply bool        `json:"noReply"`
	Model   v1Model     `json:"model,omitzero"`
	Parts   []v1NewPart `json:"parts"`
}

type v1Model struct {
	Provider string `json:"providerID"`
	ID       string `json:"modelID"`
}

type v1NewPart struct {
	ID   string `json:"id,omitempty"`
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	Mime string `json:"mime,omitempty"`
	URL  string `json:"url,omitempty"`
}

func (v *v1) eventsPath() string { return "/event" }

func (v *v1) path(rest string) string { return "/session/" + v.conn.session.ID + rest }

func (v *v1) model() (m v1Model) {
	m.Provider, m.ID, _ = strings.Cut(v.conn.session.Model, "/")
	return m
}

func (v *v1) open(ctx context.Context, id, model string) (string, string, error) {
	session, err := openSession[sessionInfo](ctx, v.server, "/session", id)
	if err != nil || model != "" {
		return session.ID, model, err
	}
	config, err := get[struct{ Model string }](ctx, v.server, "/config")
	return session.ID, cmp.Or(session.Model.name(), config.Model), err
}

func (v *v1) addTools(ctx context.Context, server mcpServer) error {
	return post(ctx, v.server, "/mcp", mcpAddition{Name: serverName, Config: server})
}

func (v *v1) models(ctx context.Context) ([]modelInfo, error) {
	type model struct {
		Capabilities struct{ Input struct{ Image bool } }
		Limit        struct{ Context int64 }
	}
	known, err := get[struct {
		Providers []struct {
			ID     string
			Models map[string]model
		}
	}](ctx, v.server, "/config/providers")
	var models []modelInfo
	for _, provider := range known.Providers {
		for id, m := range provider.Models {
			models = append(models, modelInfo{provider.ID + "/" + id, m.Capabilities.Input.Image, m.Limit.Context})
		}
	}
	return models, err
}

func (v *v1) rules(ctx context.Context) (rules []rule, _ error) {
	agents, err := get[[]struct {
		Permission []struct{ Permission, Pattern, Action string }
	}](ctx, v.server, "/agent")
	if len(agents) == 0 {
		return nil, err
	}
	for _, r := range agents[0].Permission { // the default agent is first
		rules = append(rules, rule{r.Permission, r.Pattern, r.Action})
	}
	return rules, nil
}

func (v *v1) send(ctx context.Context, in *input) error {
	prompt := v1Prompt{NoReply: in.steer, Model: v.model()}
	if strings.TrimSpace(in.text) != "" {
		prompt.Parts = append(prompt.Parts, v1NewPart{Type: "text", Text: in.text})
	}
	for _, image := range in.images {
		prompt.Parts = append(prompt.Parts, v1NewPart{Type: "file", Mime: image.MimeType, URL: harness.DataURL(image.MimeType, image.Data)})
	}
	switch {
	case !in.steer:
		// Parts are ordered by their ids, and this one comes before any of the server's.
		prompt.Parts[0].ID = "prt_000000000000" + bus.RandomHex(7)
		if err := post(ctx, v.server, v.path("/prompt_async"), prompt); err != nil {
			return err
		}
		v.opening, v.prompt = prompt.Parts[0].ID, in
	case v.opening != "":
		v.behind = append(v.behind, in)
	default:
		stored, err := call[struct{ Info v1Message }](ctx, v.server, http.MethodPost, v.path("/message"), prompt)
		in.key = stored.Info.ID
		return err
	}
	return nil
}

// opened takes the id under which the turn's prompt was stored.
func (v *v1) opened(ctx context.Context, key string) {
	v.prompt.key, v.opening = key, ""
	for _, in := range v.behind {
		v.conn.must(v.send(ctx, in))
	}
	v.behind = nil
}

func (v *v1) takeBack(ctx context.Context, in *input) error {
	v.opening, v.behind = "", nil
	if in.key != "" {
		err := v.server.delete(ctx, v.path("/message/"+in.key))
		if refusedWith(err, http.StatusConflict) { // a new run has begun, and will read it
			in.takenBack = false
			return nil
		}
		if err != nil {
			return err
		}
		v.deleted = append(v.deleted, in.key)
	}
	v.conn.settle(harness.InputDropped, func(other *input) bool { return other == in })
	return nil
}

func (v *v1) interrupt(ctx context.Context) error {
	return post(ctx, v.server, v.path("/abort"), none{})
}

// compact does not wait for the answer, which comes only at the end.
func (v *v1) compact(ctx context.Context) error {
	path, model := v.path("/summarize"), v.model()
	if model.ID == "" {
		return errors.New("opencode has nothing to compact yet")
	}
	lasting := context.WithoutCancel(ctx)
	v.conn.Go(func() {
		if err := post(lasting, v.server, path, model); err != nil {
			v.conn.mu.Lock()
			defer v.conn.mu.Unlock()
			if t := v.conn.turn; t != nil && t.compaction && t.phase == requested {
				t.fail(err.Error(), nil)
				v.conn.stop(lasting)
			}
		}
	})
	return nil
}

func (v *v1) permit(ctx context.Context, r *request, denial string) error {
	type reply struct {
		Reply   string `json:"reply"`
		Message string `json:"message,omitempty"`
	}
	return post(ctx, v.server, "/permission/"+r.ID+"/reply", reply{verdict(denial), denial})
}

func (v *v1) answer(ctx context.Context, r *request, answers []string) error {
	if answers == nil {
		return post(ctx, v.server, "/question/"+r.ID+"/reject", none{})
	}
	var reply struct {
		Answers [][]string `json:"answers"`
	}
	for _, answer := range answers {
		reply.Answers = append(reply.Answers, []string{answer})
	}
	return post(ctx, v.server, "/question/"+r.ID+"/reply", reply)
}

func (v *v1) recall(ctx context.Context, each func(string)) error {
	messages, err := get[[]struct {
		Info  struct{ Role string }
		Parts []struct{ Text string }
	}](ctx, v.server, v.path("/message"))
	for _, m := range messages {
		for _, part := range m.Parts {
			if m.Info.Role == "user" && part.Text != "" {
				each(part.Text)
			}
		}
	}
	return err
}
