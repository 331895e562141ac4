package acp

import (
	"bytes"
	"cmp"
	"context"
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
			Tokens                        struct {
				Input, Output, Reasoning int64
				Cache                    struct{ Read, Write int64 }
			}
		}
	}
}

// serverPort gives the port that args choose, or else a free one. OpenCode's default is one that its user may want.
func serverPort(args []string) (port string, chosen bool, err error) {
	for i, arg := range args {
		if port, ok := strings.CutPrefix(arg, "--port="); ok {
			return port, true, nil
		}
		if arg == "--port" && i+1 < len(args) {
			return args[i+1], true, nil
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", false, err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), false, listener.Close()
}

// follow learns whether OpenCode asks permission, then reads its events until the process ends.
// ctx bounds only the connecting.
func (c *conn) follow(ctx context.Context, env map[string]string) error {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)()
	agents, err := c.get(lasting, env, "/agent")
	if err != nil {
		return err
	}
	defer agents.Close()
	list, err := io.ReadAll(agents)
	if err != nil {
		return err
	}
	c.mu.Lock()
	c.session.Promptless = c.session.Promptless || freeShell(list)
	c.mu.Unlock()

	events, err := c.get(lasting, env, "/event")
	if err != nil {
		return err
	}
	c.Go(func() {
		defer events.Close()
		_, _ = harness.Lines(events, func(line []byte) {
			if bytes.Contains(line, []byte(`.updated"`)) { // most are deltas
				c.observed(parse[serverEvent](bytes.TrimPrefix(line, []byte("data:"))))
			}
		})
	})
	return nil
}

func (c *conn) get(ctx context.Context, env map[string]string, path string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://127.0.0.1:"+c.port+path, nil)
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(cmp.Or(env["OPENCODE_SERVER_USERNAME"], openCode), env[passwordVariable])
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

// freeShell reports whether the default agent, the first in the list, runs any
// command without asking, as it does until its user says otherwise. The last rule that matches decides.
func freeShell(list []byte) bool {
	type rule struct{ Permission, Pattern, Action string }
	agents := parse[[]struct{ Permission []rule }](list)
	if len(agents) == 0 {
		return false
	}
	for _, rule := range slices.Backward(agents[0].Permission) {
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
		if i >= 0 {
			t.inputs[i].message = part.MessageID
		}
	case e.Type == "message.updated" && info.SessionID == c.session.ID && info.Role == "assistant":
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
