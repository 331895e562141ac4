package hosted

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
)

// maxDetail bounds the request that the log keeps with an approval.
const maxDetail = 2 << 20

// request is an approval, and the harness's own id for it.
type request struct {
	bus.Approval
	native string
}

func (r *runtime) raise(raised harness.Request) {
	// Numbers are random, so that an answer meant for a request before a restart cannot hit one after it.
	number := 100_000_000 + rand.Int64N(900_000_000)
	b, _ := r.mailbox()
	approval := bus.Approval{
		ID: bus.ApprovalID(strconv.FormatInt(number, 10)), Number: number, Agent: b.Name(), Mailbox: r.id, Since: time.Now().UTC(),
		Kind: raised.Kind, Summary: bus.Clip(raised.Summary, bus.MaxShownBody), Request: raised.Detail,
	}
	if len(raised.Detail) > maxDetail || !json.Valid(raised.Detail) {
		approval.Request, _ = json.Marshal(bus.Clip(string(raised.Detail), maxDetail/6))
	}
	if r.output.turn != nil {
		clear(r.output.turn.toolStarts) // any of them may be waiting for the answer
	}
	r.approvals[approval.ID] = request{approval, raised.ID}
	// It is logged first, so that whoever sees it in the turn's output can answer it.
	record(r, bus.RecordApproval, bus.ApprovalReport{Approval: approval})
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
	record(r, bus.RecordApproval, bus.ApprovalReport{Approval: approval, Closed: true})
}

func (r *runtime) respond(verdict bus.Verdict) (bus.Approval, error) {
	open, waits := r.approvals[verdict.ID]
	switch {
	case !waits:
		return bus.Approval{}, bus.NoApproval(verdict.ID)
	case verdict.Decision != bus.Allow && verdict.Decision != bus.AllowForSession && verdict.Decision != bus.Deny:
		return bus.Approval{}, bus.Errorf(bus.Invalid, "a decision is allow, allow_for_session or deny, not %q", verdict.Decision)
	case open.Kind == bus.Question && verdict.Decision != bus.Deny && strings.TrimSpace(verdict.Text) == "":
		return bus.Approval{}, bus.Errorf(bus.Invalid, "%s is a question, which needs an answer: %s", open.ID, open.Remedy())
	}
	ctx, cancel := context.WithTimeout(r.ctx, callLimit)
	defer cancel()
	if err := r.conn.Respond(ctx, open.native, verdict.Decision, verdict.Text); err != nil {
		return bus.Approval{}, err
	}
	r.closeApproval(open.Approval)
	return open.Approval, nil
}
