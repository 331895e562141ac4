package tools

import (
	"context"
	"fmt"
	"strings"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
	"supercode/cmd/supercode/transcript"
	"supercode/handlers/harness"
)

const (
	// defaultLines is how many lines of output read_agent gives, and maxOutput bounds them in bytes, within every harness's limit on a result.
	defaultLines = 30
	maxOutput    = 8000
)

type readAgentInput struct {
	Name  string `json:"name"`
	Limit int    `json:"limit,omitempty" jsonschema:"lines"`
}

// lines is a transcript.Page.
type lines []string

func (l *lines) Line(_ transcript.Voice, margin, text string) {
	if margin != "" {
		*l = append(*l, margin+text)
	}
}

func (l *lines) Extend(text string) { (*l)[len(*l)-1] += text }

func readAgent(ctx context.Context, c call, in readAgentInput) (string, error) {
	recent, err := client.Request(ctx, c.line, bus.ReadAgent, bus.Target{Name: in.Name})
	if err != nil {
		return "", err
	}
	var page lines
	writer := transcript.Writer{Page: &page}
	for _, out := range recent.Output {
		switch out.Kind {
		case bus.InputTaken, bus.RequestRaised: // what others have said to it is not its output
		case bus.ToolStarted:
			writer.Block(transcript.Tool, "• ", out.Tool.Name+" "+out.Tool.Title)
		default:
			writer.Event(harness.Event{Output: out})
		}
	}
	if in.Limit <= 0 {
		in.Limit = defaultLines
	}
	first, size := len(page), 0
	for ; first > max(0, len(page)-in.Limit); first-- {
		page[first-1] = plain.Shorten(page[first-1], 1500)
		if size += len(page[first-1]) + 1; size > maxOutput {
			break
		}
	}
	status := describePeer(recent.Peer)
	if recent.Peer.Reason != "" {
		status += "\n" + plain.Shorten(plain.Line(recent.Peer.Reason), 300)
	}
	if first == len(page) {
		return status + "\nIt has no output yet.", nil
	}
	return fmt.Sprintf("%s\nIts latest output, which is not its answer:\n%s", status, strings.Join(page[first:], "\n")), nil
}
