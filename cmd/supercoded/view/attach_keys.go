package view

import (
	"errors"

	tea "charm.land/bubbletea/v2"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
	"supercode/cmd/supercode/plain"
	"supercode/cmd/supercode/transcript"
	"supercode/handlers/harness"
)

// outcome is how an action ended.
type outcome struct {
	err      error
	said     string
	draft    string // to give back if it failed
	answered string // the id of a request
}

func (a *attach) press(msg tea.KeyPressMsg) tea.Cmd {
	key, request := msg.String(), a.asking()
	if a.page.press(key, a.pageSize(), a.editor == nil || a.editor.Value() == "") {
		return nil
	}
	if a.editor == nil {
		if key == "q" || key == "esc" || key == "ctrl+c" || key == "ctrl+d" {
			return tea.Quit
		}
		return nil
	}
	a.notice = notice{}
	// No letter answers a request, since one can be raised while somebody types.
	approval := request != nil && request.Kind == bus.Permission
	switch {
	case (key == "ctrl+c" || key == "ctrl+d") && a.editor.Value() == "":
		return tea.Quit
	case key == "ctrl+c":
		a.editor.Reset()
	case key == "esc":
		return a.act(func() outcome { return outcome{err: a.conn.Interrupt(a.ctx)} })
	case key == "ctrl+t":
		return a.act(func() outcome {
			_, err := a.conn.TakeControl(a.ctx)
			return outcome{err: err, said: "You have control."}
		})
	case key == "ctrl+y" && approval:
		return a.respond(request, bus.Allow, "", "allowed")
	case key == "ctrl+s" && approval:
		return a.respond(request, bus.AllowForSession, "", "allowed for the session")
	case key == "ctrl+n" && request != nil:
		return a.respond(request, bus.Deny, a.editor.take(), "denied")
	case key == "ctrl+o" && request != nil:
		a.writer.Lines(transcript.Aside, "? ", plain.Indent(request.Detail))
	case key != "enter":
		return a.editor.update(msg)
	case a.editor.blank():
	case request != nil && !approval:
		answer := a.editor.take()
		return a.respond(request, bus.Allow, answer, "answered: "+answer)
	default:
		return a.send(a.editor.take())
	}
	return nil
}

func (a *attach) send(text string) tea.Cmd {
	a.page.top = nil
	return a.act(func() outcome {
		how, err := a.conn.Submit(a.ctx, harness.Input{Text: text})
		said := map[bus.Outcome]string{bus.Steered: "Sent into the running turn.", bus.OutcomeWaiting: "It will be sent when this turn ends."}
		return outcome{err: err, draft: text, said: said[how]}
	})
}

func (a *attach) respond(request *harness.Request, decision bus.Decision, text, done string) tea.Cmd {
	a.page.top = nil
	return a.act(func() outcome {
		return outcome{err: a.conn.Respond(a.ctx, request.ID, decision, text), draft: text, answered: request.ID, said: bus.ApprovalID(request.ID) + " " + done}
	})
}

func (a *attach) act(action func() outcome) tea.Cmd {
	a.actions = append(a.actions, func() tea.Msg { return action() })
	if len(a.actions) > 1 {
		return nil
	}
	return a.actions[0]
}

func (a *attach) finish(o outcome) tea.Cmd {
	refusal, _ := errors.AsType[*protocol.Error](o.err)
	switch {
	case o.err == nil:
		a.notice = notice{text: o.said}
		a.drop(o.answered)
		// Each key answers what is in view, so the next request comes into view.
		if next := a.asking(); next != nil && o.answered != "" {
			a.writer.Event(harness.Event{Output: bus.Output{Kind: bus.RequestRaised}, Request: next})
		}
	case refusal != nil && refusal.Name == protocol.ControllerRequired:
		a.notice = notice{refusal.Holder + " has control; ctrl+t takes it.", true}
	default:
		a.notice = failure(o.err)
	}
	if o.err != nil {
		a.editor.restore(o.draft)
	}
	a.actions = a.actions[1:]
	if len(a.actions) == 0 {
		return nil
	}
	return a.actions[0]
}
