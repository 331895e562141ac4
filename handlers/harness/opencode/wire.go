package opencode

import (
	"context"
	"net/http"
	"net/url"
)

// What the two versions have in common.

const (
	serverName = "supercode"
	toolPrefix = serverName + "_"
)

type mcpServer struct {
	Type        string            `json:"type"`
	Command     []string          `json:"command"`
	Environment map[string]string `json:"environment,omitempty"`
	// CodeMode is what version 2 does by default: the model calls the tools from a script, which gets their results.
	CodeMode bool `json:"codemode"`
}

type mcpAddition struct {
	Name   string    `json:"name,omitempty"`
	Config mcpServer `json:"config"`
}

type sessionInfo struct {
	ID    string
	Model modelRef
}

type modelRef struct {
	Provider string `json:"providerID"`
	ID       string `json:"id"`
	Variant  string `json:"variant,omitempty"`
}

func (m modelRef) name() string {
	if m.ID == "" {
		return ""
	}
	return m.Provider + "/" + m.ID
}

// openSession gets the session with that id from a collection, or makes one if it is not there.
func openSession[Answer any](ctx context.Context, s *server, collection, id string) (Answer, error) {
	if id != "" {
		session, err := get[Answer](ctx, s, collection+"/"+url.PathEscape(id))
		if !refusedWith(err, http.StatusNotFound) {
			return session, err
		}
	}
	return call[Answer](ctx, s, http.MethodPost, collection, none{})
}

// verdict is the reply to a permission request.
func verdict(denial string) string {
	if denial != "" {
		return "reject"
	}
	return "once"
}
