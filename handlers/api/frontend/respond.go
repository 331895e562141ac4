package frontend

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/client"
	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/harness"
	"supercode/projections"
)

// approvals gives the requests of this runtime that wait.
func (q *request) approvals() ([]bus.Approval, error) {
	return projections.Query(q.server.Store, func(view *projections.View) ([]bus.Approval, error) {
		return slices.DeleteFunc(view.Approvals(), func(a bus.Approval) bool { return a.Mailbox != q.agent.Mailbox }), nil
	})
}

func (q *request) respond(ctx context.Context, params protocol.RespondParams) (protocol.Accepted, error) {
	response := params.Response
	return protocol.Accepted{Accepted: true}, q.session.lease.act(q.client, func() error {
		if response.Kind == "" {
			return protocol.Errorf(protocol.InvalidArgument, `respond needs a "response" with a kind and a request_id`)
		}
		approvals, err := q.approvals()
		if err != nil {
			return err
		}
		i := slices.IndexFunc(approvals, func(a bus.Approval) bool { return a.Number == response.RequestID })
		if i < 0 {
			return protocol.Errorf(protocol.NotFound, "request %d is not pending on this runtime; attach lists those that are", response.RequestID)
		}
		verdict, err := verdictOn(approvals[i], response)
		if err == nil {
			_, err = client.Call(ctx, q.server.Client, bus.AnswerApproval, verdict)
		}
		return err
	})
}

func verdictOn(approval bus.Approval, response protocol.Response) (bus.Verdict, error) {
	verdict := bus.Verdict{ID: approval.ID, Decision: bus.Decision(response.Decision), Text: response.Reason}
	switch kind := requestOf(approval).Kind; {
	case response.Kind != kind:
		return verdict, protocol.Errorf(protocol.InvalidArgument, "request %d is an %s, so its response must be of that kind", approval.Number, kind)
	case len(response.Reason)+len(response.Content)+len(response.Decision) > bus.MaxBody:
		return verdict, protocol.Errorf(protocol.InvalidArgument, "the response is over the limit of 1 MiB")
	case kind == protocol.Approval:
	case response.Action == protocol.Decline || response.Action == protocol.Cancel:
		verdict.Decision = bus.Deny
	case response.Action != protocol.Accept:
		return verdict, protocol.Errorf(protocol.InvalidArgument, "an action is accept, decline or cancel, not %.40q", response.Action)
	default:
		verdict.Decision, verdict.Text = bus.Allow, answerText(response.Content)
		if answers := harness.Parse[[]string](response.Content); approval.Questions > 1 && len(answers) > 0 {
			verdict.Text, verdict.Answers = "", answers
		} else if strings.TrimSpace(verdict.Text) == "" {
			return verdict, protocol.Errorf(protocol.InvalidArgument, `to accept request %d, give the answer as "content"`, approval.Number)
		}
	}
	return verdict, nil
}

// answerText gives an elicitation's content as the harnesses take answers: a
// string, or an object's only string, as it is; a list of strings as one line
// for each question; and anything else, such as a form, as JSON.
func answerText(content json.RawMessage) string {
	var text string
	var lines []string
	var fields map[string]string
	switch {
	case json.Unmarshal(content, &text) == nil:
		return text
	case json.Unmarshal(content, &lines) == nil:
		return strings.Join(lines, "\n")
	case json.Unmarshal(content, &fields) == nil && len(fields) <= 1:
		return strings.Join(slices.Collect(maps.Values(fields)), "")
	}
	return string(content)
}
