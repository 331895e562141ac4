package delivery

import (
	"supercode/bus"
	"supercode/projections"
)

// IsResult reports whether m is what a task came to: the answer to an ask, or the final text that followed an early one.
func IsResult(v *projections.View, m bus.Message) bool {
	if m.Kind != bus.Written || !m.Answers {
		return m.Kind == bus.TurnText
	}
	ask, _ := v.Mail(m.InReplyTo)
	return ask.Ask
}
