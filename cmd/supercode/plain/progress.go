package plain

import "supercode/bus"

// Progress says how far a message has come, and never more, such as "handed to reviewer (started a turn)".
func Progress(p bus.Progress) string {
	text := string(p.State)
	switch p.State {
	case bus.Handed, bus.Delivered:
		text += " to "
	case bus.Answered:
		text += " by "
	default:
		text += " for "
	}
	text += p.ToName
	switch p.Outcome {
	case bus.Steered:
		text += " (steered its turn)"
	case bus.Started:
		text += " (started a turn)"
	case bus.NotWoken:
		text += " (not woken)"
	case bus.Relayed, bus.Forwarded:
		text += " (" + string(p.Outcome) + ")"
	case bus.OutcomeWaiting:
	}
	if p.Reason != "" {
		text += ": " + p.Reason
	}
	return Line(text)
}

// DoNotResend is what a sender is told about a message that has not come as far as it asked.
const DoNotResend = "It is stored; do not send it again."

// TooLongToFetch is what a session is told of unread mail that its harness would cut as the result of a tool.
const TooLongToFetch = "Your next message is too long to fetch. It arrives as mail by itself, at the latest when you end your turn."

// Pending tells a session how the answer to its ask will come. inbox is how it reads its mail.
func Pending(self bus.Peer, inbox string) string {
	if self.Door == bus.InboxDoor {
		return "Mail cannot wake you, so read the answer later with " + inbox + ". Do not poll or ask again."
	}
	return "The answer, or why there is none, will arrive as mail and wake you. End your turn when you have nothing else to do; do not poll or ask again."
}
