package frontend

import (
	"cmp"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
)

// eventOf makes each output exactly one event, so that they share their numbers.
func eventOf(out bus.Output) protocol.Event {
	p := protocol.Payload{Type: protocol.Kind(out.Kind), TurnID: out.Turn, InputID: out.Input}
	switch out.Kind {
	case bus.TurnBegan:
		// The protocol starts a turn after its input, which the harness has yet to echo.
		p.Type = protocol.TurnOpening
	case bus.InputTaken:
		p.Type, p.Text, p.Mail, p.ByHarness = protocol.UserMessage, &out.Text, out.Mail, out.ByHarness
	case bus.TurnEngaged:
		p.Type, p.Joins = protocol.TurnStarted, out.Joins
	case bus.ToolStarted:
		p.Type, p.ID, p.Name, p.Arguments = protocol.ToolCallStarted, out.Tool.ID, &out.Tool.Name, arguments(out.Tool)
	case bus.ToolEnded:
		p.Type, p.ID, p.Name = protocol.ToolCallCompleted, out.Tool.ID, &out.Tool.Name
		p.Output, p.IsError = &out.Tool.Output, &out.Tool.Failed
	case bus.RequestRaised:
		p.Type, p.Request = protocol.RequestRaised, new(requestOf(*out.Approval))
	case bus.RequestClosed:
		p.Type, p.RequestID = protocol.RequestClosed, out.Approval.Number
	case bus.TokensUsed:
		p.Type, p.InputTokens, p.OutputTokens = protocol.Usage, &out.Tokens.Input, &out.Tokens.Output
	case bus.TurnEnded:
		p.Type, p.Reply, p.Message = endOf(out.End.Status), out.End.Text, out.End.Error
	case bus.InputRefused:
		p.Type, p.Message = protocol.InputRefused, out.Text
	case bus.RuntimeEnded:
		p.Type, p.Message = protocol.RuntimeStopped, out.Text
	default:
		p.Text = &out.Text
	}
	return protocol.Event{Sequence: out.Seq, Kind: p.Type, Payload: p}
}

func endOf(status bus.TurnStatus) protocol.Kind {
	switch status {
	case bus.TurnCompleted:
		return protocol.TurnSucceeded
	case bus.TurnInterrupted:
		return protocol.TurnInterrupted
	default:
		return protocol.TurnFailed
	}
}

func arguments(tool *bus.Tool) string { return cmp.Or(string(tool.Input), "{}") }

func requestOf(approval bus.Approval) protocol.Request {
	request := protocol.Request{ID: approval.Number, Kind: protocol.Approval, Payload: protocol.Asked{Summary: approval.Summary, Detail: approval.Request}}
	if approval.Kind == bus.Question {
		request.Kind = protocol.Elicitation
	}
	return request
}

func displayedKinds() []protocol.Kind {
	return []protocol.Kind{
		protocol.UserMessage, protocol.TurnStarted, protocol.TextDelta, protocol.ToolCallStarted, protocol.ToolCallCompleted,
		protocol.RequestRaised, protocol.Usage, protocol.TurnSucceeded, protocol.TurnFailed, protocol.TurnInterrupted, protocol.RuntimeDisconnected,
	}
}
