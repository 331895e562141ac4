package main

import (
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"supercode/bus"
)

// toolInput has the arguments of every tool.
type toolInput struct {
	To      string `json:"to,omitempty"`
	Message string `json:"message,omitempty"`
	ID      string `json:"id,omitempty"`
	Offset  int    `json:"offset,omitempty"`
	Name    string `json:"name,omitempty"`
}

func toolProbes() []probe {
	return []probe{
		{"MCP `send_message`, 1 MiB", true, func(l *load) trial { return l.tool("send_message", toolInput{To: "sink", Message: l.body}, "stored") }},
		{"MCP `ask_agent`, 1 MiB", true, func(l *load) trial {
			return l.tool("ask_agent", toolInput{To: "hosted", Message: l.body}, "\nok\n")
		}},
		{"MCP `read_messages`, the end of 1 MiB", true, func(l *load) trial {
			return l.tool("read_messages", toolInput{ID: l.big, Offset: len(l.body) - 100}, l.big)
		}},
		{"MCP `read_messages`, 50 of a backlog", false, func(l *load) trial {
			read, owner := l.tool("read_messages", toolInput{}, "<mail "), call(l.site, bus.FindPeer, bus.Target{}).Address
			return afresh(func(l *load) trial {
				l.fill(50, bus.Send{As: "lead", To: owner, Body: prose(bodySize)})
				return read
			})(l)
		}},
		{"MCP `message_status` of 1 MiB", false, func(l *load) trial { return l.tool("message_status", toolInput{ID: l.big}, l.big) }},
		{"MCP `list_agents`", false, func(l *load) trial { return l.tool("list_agents", toolInput{}, "(mailbox)") }},
	}
}

// tool times a call on a server that is running already. Its result must have the text wanted.
func (l *load) tool(name string, input toolInput, wanted string) trial {
	transport := &mcp.CommandTransport{Command: l.Command(l.ctx, "supercode", "mcp")}
	session := must(mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(l.ctx, transport, nil))
	l.cleanups = append(l.cleanups, session.Close)
	return timed(func() {
		result := must(session.CallTool(l.ctx, &mcp.CallToolParams{Name: name, Arguments: input}))
		text := result.Content[0].(*mcp.TextContent).Text
		expect(!result.IsError && strings.Contains(text, wanted), "it gave %.300q", text)
	})
}
