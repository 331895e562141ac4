package provider

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"supercode/bus"
	"supercode/bus/client"
)

type sendParams struct {
	AgentID string  `json:"agentId"`
	TurnID  string  `json:"turnId"`
	Message message `json:"message"`
	Resume  bool    `json:"resume"`
}

type message struct {
	Text        string `json:"text"`
	Attachments []struct {
		Data string `json:"data"`
	} `json:"attachments"`
}

func checkTurnID(id string) error {
	if strings.TrimSpace(id) == "" {
		return faultf(invalidRequest, "turnId is missing; make up a new one for each turn")
	}
	return bus.CheckLine("turnId", id, bus.MaxKey)
}

func (p sendParams) check() error {
	switch err := checkTurnID(p.TurnID); {
	case err != nil:
		return err
	case strings.TrimSpace(p.Message.Text) == "" && len(p.Message.Attachments) == 0:
		return faultf(invalidRequest, "message.text is empty; write something to the agent")
	case len(p.Message.Text) > bus.MaxBody:
		return faultf(invalidRequest, "message.text is over the limit of 1 MiB; send it in parts")
	case p.Resume && len(p.Message.Attachments) > 0:
		return faultf(invalidRequest, "an answer cannot carry attachments; answer in words, and attach them to the next turn")
	}
	return nil
}

func (c *call) send(ctx context.Context, p sendParams) error {
	if err := p.check(); err != nil {
		return err
	}
	agent, err := c.agent(p.AgentID)
	if err != nil {
		return err
	}
	var t *turn
	if p.Resume {
		t, err = c.find(p.TurnID)
	} else {
		t, err = c.begin(p.TurnID, agent, p.Message)
	}
	switch {
	case err != nil:
		return err
	case t == nil:
		return faultf(notFound, "there is no turn %q to resume; send it without resume to start one", p.TurnID)
	case t.Mailbox != agent.ID:
		return faultf(invalidRequest, "the turnId %q was used for another agent; make up a new one for each turn", p.TurnID)
	}
	if err := await(ctx, t.accepted); err != nil {
		return err
	}
	if t.refusal != nil {
		return t.refusal
	}
	s := &stream{call: c, turn: t, track: tracker{input: t.Input}, position: t.After}
	if p.Resume {
		asked, err := t.answer(p.Message.Text)
		if err != nil {
			return err
		}
		s.track.turn, s.position, s.started = asked.Turn, asked.Seq, true
	}
	s.serve(ctx)
	return nil
}

// answer gives the tenant's words to the request that it was last shown, and to no other.
func (t *turn) answer(text string) (bus.Asked, error) {
	t.answering.Lock()
	defer t.answering.Unlock()
	record, err := t.tenant.recorded(t.ID)
	if err != nil {
		return bus.Asked{}, err
	}
	if record.Asked == nil {
		return bus.Asked{}, faultf(invalidRequest, "the turn %q has asked nothing; send it again without resume to follow it", t.ID)
	}
	asked := *record.Asked
	// A retry of the answer gets its stream again, and a turn that was cut short says so on its stream.
	if asked.Answer == digest(text) || asked.Answer == "" && isClosed(t.ended) && t.end.Status != bus.TurnCompleted {
		return asked, nil
	}
	verdict := bus.Verdict{ID: asked.Approval, Decision: bus.Deny, Text: text}
	if asked.Kind == bus.Question {
		verdict.Decision = bus.Allow
	} else if isClearYes(text) {
		verdict.Decision, verdict.Text = bus.Allow, ""
	}
	switch _, err := client.Call(t.tenant.ctx, t.tenant.Client, bus.AnswerApproval, verdict); {
	case bus.CodeOf(err) == bus.NotFound:
		return asked, faultf(invalidRequest, "this answer was not used: the request was answered elsewhere or withdrawn meanwhile; send the same turnId without resume to see how the turn went on")
	case err != nil:
		return asked, err
	}
	asked.Answer = digest(text)
	// The harness has the answer. Failing to note that only costs a retry its stream.
	_ = t.record(bus.TenantTurn{Asked: &asked})
	return asked, nil
}

// ask notes that the tenant is about to be shown a request.
func (t *turn) ask(out bus.Output) error {
	t.answering.Lock()
	defer t.answering.Unlock()
	return t.record(bus.TenantTurn{Asked: &bus.Asked{Approval: out.Approval.ID, Kind: out.Approval.Kind, Seq: out.Seq, Turn: out.Turn}})
}

// isClearYes is true of a text that says yes and nothing else.
func isClearYes(text string) bool {
	words := strings.FieldsFunc(strings.ToLower(norm.NFKC.String(text)), func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(".,!。", r)
	})
	phrase := strings.NewReplacer("go ahead", "yes", "do it", "yes").Replace(strings.Join(words, " "))
	words = slices.DeleteFunc(strings.Fields(phrase), func(word string) bool { return word == "please" })
	yeses := []string{"y", "yes", "yeah", "yep", "ok", "okay", "sure", "approve", "approved", "allow"}
	return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(yeses, word) })
}
