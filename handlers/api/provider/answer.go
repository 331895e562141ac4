package provider

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"supercode/bus"
	"supercode/bus/client"
)

// answer gives the tenant's words to the request that it was last shown, and to no other.
func (t *turn) answer(text string) (bus.Asked, error) {
	t.answering.Lock()
	defer t.answering.Unlock()
	record, err := t.server.recordedTurn(t.Tenant, t.ID)
	if err != nil {
		return bus.Asked{}, err
	}
	if record.Asked == nil {
		return bus.Asked{}, faultf(invalidRequest, "the turn %q has asked nothing; send it again without resume to follow it", t.ID)
	}
	asked := *record.Asked
	// A retry of the answer gets its stream again, and a turn that was cut short says so on its stream.
	if asked.Answer == digest(text) || asked.Answer == "" && t.ended.reached() && t.end.Status != bus.TurnCompleted {
		return asked, nil
	}
	verdict := bus.Verdict{ID: asked.Approval, Decision: bus.Deny, Text: text}
	if asked.Kind == bus.Question {
		verdict.Decision = bus.Allow
	} else if isClearYes(text) {
		verdict.Decision, verdict.Text = bus.Allow, ""
	}
	switch _, err := client.Call(t.server.ctx, t.server.Client, bus.AnswerApproval, verdict); {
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

func prompt(request bus.Approval) string {
	summary := cmp.Or(request.Summary, string(request.Request))
	if request.Kind == bus.Question {
		return summary
	}
	return "Allow this?\n\n" + summary + "\n\nAnswer yes to allow it. Any other answer denies it, and is given to the agent as the reason."
}
