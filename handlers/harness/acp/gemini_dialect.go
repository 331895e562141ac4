package acp

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// geminiDialect takes a prompt back out of the conversation unless the model's first reply to it is whole and valid.
type geminiDialect struct {
	transcript string
	read       int64 // the offset up to which results has read
}

var retryNote = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^\[Retry \d+/\d+\] (.*)\. Retrying in (\d+s)\.\.\.$`)
})

func (*geminiDialect) note(u update, p *prompt) (*bus.Pause, bool) {
	if u.SessionUpdate != "agent_thought_chunk" {
		return nil, u.SessionUpdate == "agent_message_chunk" && strings.HasPrefix(u.text(), "[MODE_UPDATE] ")
	}
	retry := retryNote().FindStringSubmatch(u.text())
	if retry == nil && !u.Meta.Retry {
		return nil, false
	}
	p.retried = true
	if retry == nil || stdio.PauseOf(0, retry[1], "") == nil {
		return nil, true
	}
	wait, _ := time.ParseDuration(retry[2])
	return stdio.RetryOf(0, retry[1], time.Now().Add(wait)), true
}

// storesResults is true since a command's output is shown as a terminal of 80 columns would show it.
func (d *geminiDialect) storesResults() bool { return d.transcript != "" }

func (d *geminiDialect) results() map[string]string {
	outputs := map[string]string{}
	// If it cannot be read, what was shown stands.
	d.read, _ = Gemini{}.History(d.transcript, d.read, func(e harness.Event) {
		if e.Kind == bus.ToolEnded {
			outputs[e.Tool.ID] = e.Tool.Output
		}
	})
	return outputs
}

func (d *geminiDialect) kept(t *turn, _ error) bool {
	p := t.prompt
	if p.stopReason == "max_tokens" { // it has not called the model
		t.end.Pause = &bus.Pause{Kind: bus.ContextFull, Detail: "the conversation does not fit the model's window"}
	}
	if t.end.Pause != nil && t.end.Pause.Kind == bus.LoggedOut {
		t.end.Pause.Remedy = geminiLogin
	}
	kept := p.taken && (t.end.Status == bus.TurnCompleted && !p.retried || d.holds(p.text))
	// It reports a reply that was empty, malformed or blocked as a turn's ordinary end.
	if t.end.Status == bus.TurnCompleted && (!kept || p.retried && !t.speaking) {
		t.fail("the model's reply was empty, malformed or blocked")
	}
	return kept
}

// holds reports whether the stored conversation has that input. Without a file to say so, it is taken to.
func (d *geminiDialect) holds(text string) bool {
	held := d.transcript == ""
	err := harness.Recall(Gemini{}, d.transcript, 0, func(input string) { held = held || strings.Contains(input, strings.TrimSpace(text)) })
	return held || err != nil
}

// thought parts a thought from the subject in bold that heads it, even if that is empty.
func (*geminiDialect) thought(thought string) (subject, text string) {
	if head, text, headed := strings.Cut(thought, "**\n"); headed && strings.HasPrefix(head, "**") {
		return head[2:], text
	}
	return "", thought
}

// call gives a tool's name, which leads the call's id, and what the title
// tells of its input. Gemini sends neither by itself. A command's title is the command.
func (*geminiDialect) call(u update, title string) (name string, input json.RawMessage) {
	name, _, named := strings.Cut(u.ToolCallID, "__")
	if !named {
		return title, nil
	}
	field := "description"
	if u.Kind == "execute" {
		field = "command"
	}
	input, _ = bus.Encode(map[string]string{field: title}) // a string always encodes
	return name, input
}
