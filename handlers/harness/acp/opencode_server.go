package acp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// OpenCode's ACP tells neither when a steer reaches the model nor the tokens of
// any step but the last. The event stream of its HTTP server tells both.

// serverEvent is an event of that stream.
type serverEvent struct {
	Type       string
	Properties struct {
		Part struct{ SessionID, MessageID, Text string }
		Info struct {
			ID, SessionID, Role, ParentID string
			Summary                       bool
			Tokens                        struct {
				Input, Output, Reasoning int64
				Cache                    struct{ Read, Write int64 }
			}
		}
	}
}

// serverPort gives the port that args choose, or else a free one. OpenCode's default is one that its user may want.
func serverPort(args []string) (port string, chosen bool, err error) {
	if port := harness.Option(args, "--port"); port != "" {
		return port, true, nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", false, err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), false, listener.Close()
}

// follow learns whether OpenCode asks permission, then reads its events until the process ends.
// ctx bounds only the connecting.
func (c *conn) follow(ctx context.Context) error {
	agents, err := call[[]serverAgent](ctx, c, http.MethodGet, "/agent", nil)
	if err != nil {
		return err
	}
	c.mu.Lock()
	c.session.Promptless = c.session.Promptless || len(agents) > 0 && agents[0].freeShell() // the default one is first
	c.mu.Unlock()

	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)()
	events, err := c.request(lasting, http.MethodGet, "/event", nil)
	if err != nil {
		return err
	}
	c.Go(func() {
		defer events.Close()
		_, _ = harness.Lines(events, func(line []byte) {
			if bytes.Contains(line, []byte(`.updated"`)) { // most are deltas
				c.observed(harness.Parse[serverEvent](bytes.TrimPrefix(line, []byte("data:"))))
			}
		})
	})
	return nil
}

// call makes a request of the server, and parses its answer.
func call[T any](ctx context.Context, c *conn, method, path string, message *messageParams) (answer T, err error) {
	var body []byte
	if message != nil {
		body, _ = json.Marshal(message)
	}
	response, err := c.request(ctx, method, path, body)
	if err != nil {
		return answer, err
	}
	defer response.Close()
	err = json.NewDecoder(response).Decode(&answer)
	return answer, err
}

func (c *conn) request(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://127.0.0.1:"+c.port+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.SetBasicAuth(c.user, c.password)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("opencode's server does not answer: %w", err)
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("opencode's server refuses %s: %s", path, response.Status)
	}
	return response.Body, nil
}

// checkModelSight asks what the session's model takes. OpenCode would give one that takes no images a note in their place.
func (c *conn) checkModelSight(ctx context.Context) error {
	type model struct {
		Capabilities struct{ Input struct{ Image bool } }
	}
	known, err := call[struct {
		Providers []struct {
			ID     string
			Models map[string]model
		}
	}](ctx, c, http.MethodGet, "/config/providers", nil)
	name := c.Session().Model
	providerID, modelID, _ := strings.Cut(name, "/")
	for _, provider := range known.Providers {
		if m, listed := provider.Models[modelID]; listed && provider.ID == providerID && !m.Capabilities.Input.Image {
			return stdio.ErrBlind(name)
		}
	}
	return err
}

// serverAgent is one of OpenCode's modes of work.
type serverAgent struct {
	Permission []struct{ Permission, Pattern, Action string }
}

// freeShell reports whether it runs any command without asking, as it does
// until its user says otherwise. The last rule that matches decides.
func (a serverAgent) freeShell() bool {
	for _, rule := range slices.Backward(a.Permission) {
		if rule.Pattern == "*" && (rule.Permission == "*" || rule.Permission == "bash") {
			return rule.Action == "allow"
		}
	}
	return false
}

func (c *conn) observed(e serverEvent) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t, part, info := c.turn, e.Properties.Part, e.Properties.Info
	switch {
	case t == nil:
	case e.Type == "message.part.updated" && part.SessionID == c.session.ID:
		i := slices.IndexFunc(t.inputs, func(in *input) bool {
			return in.message == part.MessageID || in.message == "" && stdio.Literal(in.text) == part.Text
		})
		if i >= 0 && t.inputs[i].message == "" {
			t.inputs[i].message = part.MessageID
			t.open()
		}
	case e.Type == "message.updated" && info.SessionID == c.session.ID && info.Role == "assistant":
		t.compacts[info.ID] = info.Summary
		// A step reads the message that it answers and all before it. Ids rise with time.
		ours := false
		for _, in := range t.inputs {
			if in.message != "" && in.message <= info.ParentID {
				ours = true
				c.settle(in, bus.InputTaken)
			}
		}
		if used := info.Tokens; ours {
			t.steps[info.ID] = bus.Tokens{Input: used.Input + used.Cache.Read + used.Cache.Write, Output: used.Output + used.Reasoning}
			t.lastStep = max(t.lastStep, info.ID)
		}
	}
}
