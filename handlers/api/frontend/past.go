package frontend

import (
	"context"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/turnlog"
	protocol "supercode/bus/wire/frontend"
)

// pageLength is the turn log's own unit of reading.
const pageLength = 256

// outputsPerMessage is roughly how many outputs make one message of a history.
const outputsPerMessage = 4

// past is the output of an agent's present session, read backwards and only as far as it is asked for.
type past struct {
	read    func(before uint64, limit int) (outputs []bus.Output, older, truncated bool, err error)
	belongs func(bus.Output) bool
	before  uint64
	guess   int
	outputs []bus.Output // newest first
	// ended is true if there is no more to read, and trimmed if there once was.
	ended, trimmed bool
	// gapped is true if a crash or damage has taken some from among them.
	gapped bool
	err    error
}

// past reads that many outputs at first. Each read may have JetStream load a whole block, so a good guess pays.
func (q *request) past(ctx context.Context, last uint64, guess int) *past {
	return &past{
		guess:   guess,
		before:  last + 1,
		belongs: func(out bus.Output) bool { return !out.At.Before(q.agent.reset) },
		read: func(before uint64, limit int) ([]bus.Output, bool, bool, error) {
			return q.server.Turns.Output.Before(ctx, q.agent.Mailbox, before, limit)
		},
	}
}

// at gives the output that i others follow, or nil.
func (p *past) at(i int) *bus.Output {
	for i >= len(p.outputs) && !p.ended {
		page, older, trimmed, err := p.read(p.before, min(max(8*len(p.outputs), p.guess, 4), 4*pageLength))
		p.ended, p.trimmed, p.err = !older, trimmed, err
		for _, out := range slices.Backward(page) {
			if !p.belongs(out) {
				p.ended, p.trimmed = true, false
				break
			}
			p.gapped = p.gapped || out.Seq+1 < p.before
			p.outputs, p.before = append(p.outputs, out), out.Seq
		}
	}
	if i >= len(p.outputs) {
		return nil
	}
	return &p.outputs[i]
}

func endsTurn(out *bus.Output) bool { return out.Kind == bus.TurnEnded || out.Kind == bus.RuntimeEnded }

// openTurn gives the id of the turn that runs, or "".
func (p *past) openTurn() string {
	for i := 0; ; i++ {
		switch out := p.at(i); {
		case out == nil || endsTurn(out):
			return ""
		case out.Kind != bus.InputRefused:
			return out.Turn
		}
	}
}

// unfinished counts the outputs that a client must replay: those of the running turn.
func (p *past) unfinished(last uint64) int {
	for i := 0; ; i++ {
		switch out := p.at(i); {
		case out == nil || out.Seq != last-uint64(i) || endsTurn(out) || i >= longTurn && out.Kind == bus.ToolEnded:
			return i
		case out.Kind == bus.TurnBegan:
			return i + 1
		}
	}
}

// since counts the outputs that follow a client's cursor, if all of them can be given.
func (p *past) since(after, last uint64) (int, error) {
	if after > last {
		return 0, turnlog.ErrCursor
	}
	i, bytes := 0, 0
	for ; last-uint64(i) > after; i++ {
		out := p.at(i)
		if out == nil && p.err == nil && !p.trimmed {
			break // the session began here
		}
		if out == nil || out.Seq != last-uint64(i) {
			return 0, turnlog.ErrCursor
		}
		bytes += size(out)
		if bytes > maxPart {
			return 0, protocol.Errorf(protocol.InvalidArgument, "over 32 MiB follows that cursor; open the stream from it, or attach again without it")
		}
	}
	return i, nil
}

func size(out *bus.Output) int {
	bytes := 100 + len(out.Text)
	if out.Tool != nil {
		bytes += len(out.Tool.Input) + len(out.Tool.Output)
	}
	return bytes
}

// history gives the last limit messages before the output that skip others follow, and whether that is not all.
func (p *past) history(skip, limit int) (messages []protocol.Message, truncated bool) {
	messages = []protocol.Message{}
	i, bytes := skip, 0
	for ; p.at(i) != nil && len(messages) < limit && bytes < maxPart; i++ {
		out := p.at(i)
		switch out.Kind {
		case bus.InputTaken:
			messages = append(messages, protocol.Message{Role: protocol.UserRole, Content: out.Text, Mail: out.Mail})
		case bus.ToolEnded:
			messages = append(messages, protocol.Message{
				Role: protocol.ToolRole, Content: out.Tool.Output, ToolCallID: out.Tool.ID, Name: out.Tool.Name, IsError: out.Tool.Failed,
			})
		case bus.TextDelta, bus.ToolStarted:
			var message protocol.Message
			message, i = p.assistant(i)
			messages = append(messages, message)
			for _, call := range message.ToolCalls {
				bytes += len(call.Function.Arguments)
			}
		default:
			continue
		}
		bytes += len(messages[len(messages)-1].Content)
	}
	slices.Reverse(messages)
	for ; p.at(i) != nil; i++ {
		if kind := p.at(i).Kind; kind == bus.InputTaken || kind == bus.ToolEnded || kind == bus.TextDelta || kind == bus.ToolStarted {
			return messages, true
		}
	}
	return messages, p.trimmed || p.gapped
}

// assistant gives the message, text and then calls, that ends at i, and the place of its first output.
func (p *past) assistant(i int) (_ protocol.Message, first int) {
	message := protocol.Message{Role: protocol.AssistantRole}
	var deltas []string
	for ; p.at(i) != nil; i++ {
		out := p.at(i)
		if endsTurn(out) || out.Kind == bus.TurnBegan || out.Kind == bus.InputTaken || out.Kind == bus.ToolEnded || out.Kind == bus.ToolStarted && len(deltas) > 0 {
			break
		}
		switch out.Kind {
		case bus.TextDelta:
			deltas = append(deltas, out.Text)
		case bus.ToolStarted:
			message.ToolCalls = append(message.ToolCalls, protocol.ToolCall{
				ID: out.Tool.ID, Type: "function", Function: protocol.Function{Name: out.Tool.Name, Arguments: arguments(out.Tool)},
			})
		default:
		}
	}
	slices.Reverse(deltas)
	slices.Reverse(message.ToolCalls)
	message.Content = strings.Join(deltas, "")
	return message, i - 1
}
