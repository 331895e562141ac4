package hosted

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/sessions/keeper"
)

const (
	// maxDetail bounds the request that is kept with an approval.
	maxDetail = 2 << 20
	// cutMark ends a summary that is not whole, so that nobody approves a command on its beginning alone.
	cutMark = "\n[cut here: the request goes on, and `supercode approvals` shows all of it]"
)

// request is an approval, and the harness's own id for it.
type request struct {
	bus.Approval
	native string
}

func (r *runtime) raise(raised harness.Request) {
	// Numbers are scattered, so that an answer meant for a request of an earlier process cannot hit one of this.
	scattered, _ := strconv.ParseInt(r.output.eventID(7), 16, 64)
	number := 100_000_000 + scattered%900_000_000
	b, _ := r.mailbox()
	approval := bus.Approval{
		ID: bus.ApprovalID(strconv.FormatInt(number, 10)), Number: number, Agent: b.Name(), Mailbox: r.id, Since: r.output.at,
		Kind: raised.Kind, Summary: raised.Summary, Request: raised.Detail,
	}
	if len(raised.Summary) > bus.MaxShownBody {
		approval.Summary = bus.Clip(raised.Summary, bus.MaxShownBody-len(cutMark)) + cutMark
	}
	if raised.Questions > 1 {
		approval.Questions = raised.Questions
	}
	if len(raised.Detail) > maxDetail || !json.Valid(raised.Detail) {
		approval.Request, _ = json.Marshal(bus.Clip(string(raised.Detail), maxDetail/6))
	}
	if r.output.turn != nil {
		clear(r.output.turn.toolStarts) // any of them may be waiting for the answer
	}
	r.approvals[approval.ID] = request{approval, raised.ID}
	// It is logged first, so that whoever sees it in the turn's output can answer it.
	r.recordApproval(bus.ApprovalReport{Approval: approval})
	r.output.add(bus.Output{Kind: bus.RequestRaised, Approval: &approval})
}

// withdraw closes a request that the harness no longer asks.
func (r *runtime) withdraw(native string) {
	for _, open := range r.approvals {
		if open.native == native {
			r.closeApproval(open.Approval)
		}
	}
}

func (r *runtime) closeApprovals() {
	for _, open := range r.approvals {
		r.closeApproval(open.Approval)
	}
}

func (r *runtime) closeApproval(approval bus.Approval) {
	delete(r.approvals, approval.ID)
	approval.Request = nil
	r.output.add(bus.Output{Kind: bus.RequestClosed, Approval: &approval})
	r.recordApproval(bus.ApprovalReport{Approval: approval, Closed: true})
}

// recordApproval leaves those of the backlog to syncApprovals.
func (r *runtime) recordApproval(report bus.ApprovalReport) {
	if !r.inBacklog() {
		record(r, bus.RecordApproval, report)
	}
}

func (r *runtime) respond(verdict bus.Verdict) (bus.Approval, error) {
	open, waits := r.approvals[verdict.ID]
	switch {
	case !waits:
		return bus.Approval{}, bus.NoApproval(verdict.ID)
	case verdict.Decision != bus.Allow && verdict.Decision != bus.AllowForSession && verdict.Decision != bus.Deny:
		return bus.Approval{}, bus.Errorf(bus.Invalid, "a decision is allow, allow_for_session or deny, not %q", verdict.Decision)
	}
	text, err := answerText(open.Approval, verdict)
	if err != nil {
		return bus.Approval{}, err
	}
	ctx, cancel := context.WithTimeout(r.ctx, callLimit)
	defer cancel()
	if err := r.conn.Respond(ctx, open.native, verdict.Decision, text); err != nil {
		return bus.Approval{}, err
	}
	open.Decision = verdict.Decision
	r.approvals[verdict.ID] = open
	r.receiveUntil(func(event harness.Event) bool { return event.Kind == keeper.RequestAnswered })
	return open.Approval, nil
}

// answerText gives a verdict's text as Conn.Respond takes it. A lone answer may have a line for each question.
func answerText(open bus.Approval, verdict bus.Verdict) (string, error) {
	answers, needed := verdict.Answers, max(1, open.Questions)
	if len(answers) == 0 {
		answers, needed = []string{verdict.Text}, 1
	} else if len(answers) == 1 && needed > 1 {
		answers = strings.Split(strings.TrimSpace(answers[0]), "\n")
	}
	switch {
	case open.Kind != bus.Question || verdict.Decision == bus.Deny:
		return verdict.Text, nil
	case len(answers) == needed && !slices.ContainsFunc(answers, func(answer string) bool { return strings.TrimSpace(answer) == "" }):
		return harness.JoinAnswers(answers), nil
	case open.Questions > 1:
		return "", bus.Errorf(bus.Invalid, "%s has %d questions, which need an answer each: %s", open.ID, open.Questions, open.Remedy())
	}
	return "", bus.Errorf(bus.Invalid, "%s is a question, which needs an answer, and only one: %s", open.ID, open.Remedy())
}
