package codex

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"supercode/bus"
)

// turnFacts is what a rollout holds of one turn, for its end.
type turnFacts struct {
	messages []item // the model's, oldest first
	tokens   bus.Tokens
	context  bus.Context
	limits   *rateLimits
	zone     *time.Location
	// untaken is the id of the input with which Deliver began the turn, unless the turn took it.
	untaken string
}

// factsBefore reads the turn that ends at offset.
func (path rollout) factsBefore(offset int64) turnFacts {
	facts := turnFacts{zone: path.zone()}
	var inputs []string
	words := []string{`"AgentMessage"`, `"Plan"`, `"UserMessage"`, `"user_message"`, `"token_count"`, `"token_usage_record"`}
	for r := range path.turnBefore(offset, words...) {
		switch p, done := r.Payload, r.item(); {
		case r.Type == "token_usage_record":
			facts.tokens = cmp.Or(facts.tokens, bus.Tokens{Input: p.TurnUsage.Input, Output: p.TurnUsage.Output})
		case r.event() == "token_count":
			facts.limits = cmp.Or(facts.limits, p.Limits)
			if p.Info != nil && p.Info.Window > 0 {
				facts.context = cmp.Or(facts.context, bus.Context{Used: p.Info.Last.Total, Size: p.Info.Window})
			}
		case r.event() == turnStarted:
			if id, ours := strings.CutPrefix(p.Attribution.Trigger, triggerPrefix); ours && !slices.Contains(inputs, id) {
				facts.untaken = id
			}
		case done.kind() == userMessage:
			inputs = append(inputs, done.clientID())
		case done.isSpeech():
			facts.messages = append(facts.messages, done)
		}
	}
	slices.Reverse(facts.messages)
	return facts
}

// rolloutName has the local time at which a thread began, and the thread's id, which opens with that time in milliseconds.
var rolloutName = regexp.MustCompile(`rollout-(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d)-([0-9a-f]{8})-([0-9a-f]{4})-7`)

// zone gives Codex's time zone, which need not be ours. Only the rollout's name tells it.
func (path rollout) zone() *time.Location {
	name := rolloutName.FindStringSubmatch(string(path))
	if name == nil {
		return time.Local
	}
	local, err := time.Parse("2006-01-02T15-04-05", name[1])
	millis, _ := strconv.ParseInt(name[2]+name[3], 16, 64) // twelve hex digits
	began := time.UnixMilli(millis)
	offset := int(local.Sub(began).Round(15 * time.Minute).Seconds())
	if _, ours := began.Zone(); err != nil || offset == ours {
		return time.Local
	}
	return time.FixedZone("", offset)
}

// end describes the turn, which ended at that time.
func (f turnFacts) end(status bus.TurnStatus, cause *failure, at time.Time) *bus.Turn {
	end := &bus.Turn{Status: status, Text: lastAnswer(f.messages), Tokens: f.tokens, Context: f.context}
	if status == bus.TurnFailed {
		end.Error, end.Pause = cmp.Or(cause.text(), noReason), cause.pause()
	}
	if end.Pause != nil && end.Pause.Kind == bus.UsageLimit {
		end.Pause.Until = f.limits.reset(at)
		if end.Pause.Until.IsZero() {
			end.Pause.Until = statedReset(end.Error, at.In(f.zone))
		}
	}
	return end
}

// lastAnswer gives the last message, with the partial answers that led up to it. Remarks between the parts are left out.
func lastAnswer(messages []item) string {
	var answer string
	var pieces []string
	for _, message := range messages {
		text := message.text()
		switch {
		case strings.TrimSpace(text) == "", message.Phase == "commentary" && len(pieces) > 0:
		case message.Phase == "partial_answer":
			pieces = append(pieces, text)
			answer = strings.Join(pieces, "\n\n")
		default:
			answer, pieces = strings.Join(append(pieces, text), "\n\n"), nil
		}
	}
	return answer
}
