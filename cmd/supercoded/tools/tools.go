// Package tools serves supercode's MCP tools. Every word of their descriptions
// and results costs tokens in every session, so they are short.
package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/process"
	"supercode/handlers/harness"
)

// callLimit ends any call before the shortest tool timeout of a harness, which is a minute.
const callLimit = 55 * time.Second

type server struct {
	*mcp.Server
	line  client.Line
	stdio *stdio
}

// call is one use of a tool.
type call struct {
	line client.Line
	// lend hands over a loan, to be settled once the result has been written. The result must show all the mail in it.
	lend   func(*client.Loan)
	person person
}

// Serve answers the client on stdin and stdout until it hangs up. It reaches the daemon only when a tool is called.
func Serve() error {
	line, err := process.Line(process.Say)
	if err != nil {
		return err
	}
	s := &server{
		Server: mcp.NewServer(&mcp.Implementation{Name: "supercode", Version: bus.Version},
			&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}}),
		line:  line,
		stdio: newStdio(os.Stdin, os.Stdout),
	}
	s.AddReceivingMiddleware(dropNulls)
	looks := &mcp.ToolAnnotations{ReadOnlyHint: true}
	add(s, &mcp.Tool{Name: harness.ListTool, Description: "List the agents you can message.", Annotations: looks}, listAgents)
	add(s, &mcp.Tool{Name: harness.SendTool, Description: "Message another agent; this steers or wakes it. Give to or reply_to."}, sendMessage)
	add(s, &mcp.Tool{Name: harness.AskTool, Description: "Ask another agent and wait for the answer. A late answer arrives as mail."}, askAgent)
	add(s, &mcp.Tool{Name: harness.ReadTool, Description: "Read your unread mail, or one message from a byte offset. Never poll."}, readMessages)
	add(s, &mcp.Tool{Name: harness.StatusTool, Description: "Say what became of a message.", Annotations: looks}, messageStatus)
	add(s, &mcp.Tool{Name: harness.SpawnTool, Description: "Start a worker on a task. Returns at once; its answer arrives as mail."}, spawnAgent)
	add(s, &mcp.Tool{Name: harness.StopTool, Description: "Stop your worker."}, stopAgent)
	add(s, &mcp.Tool{Name: harness.ReadAgentTool, Description: "See your worker's latest output. Never poll.", Annotations: looks}, readAgent)
	return s.Run(context.Background(), s.stdio)
}

func add[Input any](s *server, tool *mcp.Tool, run func(context.Context, call, Input) (string, error)) {
	mcp.AddTool(s.Server, tool, func(ctx context.Context, request *mcp.CallToolRequest, input Input) (*mcp.CallToolResult, any, error) {
		meta, err := json.Marshal(request.Params.Meta)
		if err != nil {
			return nil, nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, callLimit)
		defer cancel()
		lend := func(loan *client.Loan) { s.stdio.lend(request.Extra, loan) }
		caller := process.Caller(meta)
		text, err := run(ctx, call{line: s.line.For(caller), lend: lend, person: personOf(request, caller)}, input)
		if q, asks := errors.AsType[question](err); asks {
			return q.result(), nil, nil
		}
		if err != nil {
			return nil, nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
	})
}

// dropNulls takes an argument of null as absent. Some models fill in every optional one that way.
func dropNulls(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (_ mcp.Result, err error) {
		call, isCall := request.(*mcp.CallToolRequest)
		var arguments map[string]json.RawMessage
		if isCall && call.Params != nil && bytes.Contains(call.Params.Arguments, []byte("null")) && json.Unmarshal(call.Params.Arguments, &arguments) == nil {
			maps.DeleteFunc(arguments, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
			call.Params.Arguments, err = json.Marshal(arguments)
			if err != nil {
				return nil, err
			}
		}
		return next(ctx, method, request)
	}
}
