// Package remote is an app that speaks the provider protocol, for tests and
// benchmarks. It shares no type with the product, and refuses a field or a
// stream that the protocol does not allow.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Client is the output of `supercode provider key create --json`.
type Client struct {
	ID  string `json:"id"`
	URL string `json:"url"`
	Key string `json:"key"`
	// HTTP is http.DefaultClient unless set.
	HTTP *http.Client `json:"-"`
}

// Params are those of any method.
type Params struct {
	AgentID     string  `json:"agentId,omitempty"`
	TurnID      string  `json:"turnId,omitempty"`
	Message     Message `json:"message,omitzero"`
	Resume      bool    `json:"resume,omitempty"`
	Limit       int     `json:"limit,omitempty"`
	Before      string  `json:"before,omitempty"`
	Name        string  `json:"name,omitempty"`
	Description string  `json:"description,omitempty"`
}

// Message is what a person says.
type Message struct {
	Text        string       `json:"text"`
	Attachments []Attachment `json:"attachments,omitempty"`
}

// Attachment is a file.
type Attachment struct {
	MediaType string `json:"mediaType"`
	Data      []byte `json:"data"`
}

// Agent is an agent as its tenant knows it.
type Agent struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
}

// Result is that of any method but agent.send.
type Result struct {
	Agent
	Agents     []Agent `json:"agents"`
	AgentID    string  `json:"agentId"`
	Events     Events  `json:"events"`
	NextBefore string  `json:"nextBefore"`
	Truncated  *bool   `json:"truncated"`
	Cancelled  bool    `json:"cancelled"`
	Deleted    bool    `json:"deleted"`
	Recap      string  `json:"recap"`
	Text       string  `json:"text"`
	TurnID     string  `json:"turnId"`
}

// Error is a refusal, or the error of turn_failed.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Code gives the protocol's code of err, or else its text. It is "" for nil.
func Code(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

// Post sends a body as it is.
func (c Client) Post(ctx context.Context, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Key)
	return cmp.Or(c.HTTP, http.DefaultClient).Do(request)
}

func (c Client) post(ctx context.Context, method string, params Params) (*http.Response, error) {
	encoded, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	return c.Post(ctx, bytes.NewReader(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":"call","method":%q,"params":%s}`, method, encoded)))
}

// Call calls any method but agent.send.
func (c Client) Call(ctx context.Context, method string, params Params) (Result, error) {
	response, err := c.post(ctx, method, params)
	if err != nil {
		return Result{}, err
	}
	defer response.Body.Close()
	return ReadResult(response)
}

// ReadResult reads a reply that is not a stream.
func ReadResult(response *http.Response) (Result, error) {
	var reply struct {
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Result  *Result         `json:"result"`
		Error   *Error          `json:"error"`
	}
	err := strict(response.Body, &reply)
	status := http.StatusOK
	if reply.Error != nil && reply.Error.Code == "unauthenticated" {
		status = http.StatusUnauthorized
	}
	switch {
	case err != nil:
		return Result{}, err
	case response.StatusCode != status || reply.Version != "2.0" || reply.ID == nil || (reply.Result == nil) == (reply.Error == nil):
		return Result{}, fmt.Errorf("the reply is malformed: HTTP %d, %+v", response.StatusCode, reply)
	case reply.Error != nil:
		return Result{}, reply.Error
	}
	return *reply.Result, nil
}

func strict[T any](from io.Reader, into *T) error {
	decoder := json.NewDecoder(from)
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// Pages reads a whole history in pages of that size, and gives it oldest first.
func (c Client) Pages(ctx context.Context, agent string, limit int) (all Events, _ error) {
	for params := (Params{AgentID: agent, Limit: limit}); ; {
		page, err := c.Call(ctx, "agent.history", params)
		if err != nil {
			return nil, err
		}
		if n := len(page.Events); n > limit || n == 0 && params.Before != "" || n < min(limit, 500) && page.NextBefore != "" {
			return nil, fmt.Errorf("a page of %d before %q has %d events, and the cursor %q", limit, params.Before, n, page.NextBefore)
		}
		if all = append(page.Events, all...); page.NextBefore == "" {
			return all, nil
		}
		params.Before = page.NextBefore
	}
}
