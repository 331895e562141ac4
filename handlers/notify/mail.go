package notify

import (
	"strings"
	"time"

	"supercode/bus"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// The kinds of notification that are no row of `status`.
const (
	mailKind   bus.ProblemKind = "mail"
	answerKind bus.ProblemKind = "answer"
)

// maxShown is how many bytes of a message a notification has.
const maxShown = 1000

// ownersMail finds the mail that the owner has yet to hear of.
type ownersMail struct {
	store *projections.Store
	// listening reports whether some client subscribes to a subject.
	listening func(subject string) bool
	// seen is the place in the log up to which it has looked.
	seen uint64
	// awaited are answers that a waiting command had yet to take then. It may end without them.
	awaited []projections.Mail
}

// news gives what has come since the last call, and when to call again if no event says so first.
func (o *ownersMail) news() (news []bus.Problem, again time.Time, _ error) {
	arrived, err := projections.Look(o.store, func(v *projections.View) (arrived []projections.Mail) {
		for _, id := range v.IDs(projections.Received(v.Machine().Owner), o.seen) {
			// An ask, a hold and the failure that a notice tells of are rows of `status`.
			if m, _ := v.Mail(id); !m.Ask && m.State != bus.Held && m.Kind != bus.Notice {
				arrived = append(arrived, m)
			}
		}
		o.seen = v.Position()
		return arrived
	})
	if err != nil {
		return nil, again, err
	}
	candidates := append(o.awaited, arrived...)
	o.awaited = nil
	for _, m := range candidates {
		// A command stops waiting only after it has taken its answer, so the answer is looked at after the claim.
		claimed := m.Answers && o.listening(bus.AnswerClaim(m.InReplyTo))
		_, err = projections.Look(o.store, func(v *projections.View) (none bus.None) {
			now, _ := v.Mail(m.ID)
			switch isResult := delivery.IsResult(v, now.Message); {
			case isResult && !now.State.Unread(), now.State == bus.MailFailed:
			case isResult && claimed:
				o.awaited, again = append(o.awaited, now), time.Now().Add(max(time.Second, time.Since(now.CreatedAt)))
			case isResult:
				news = append(news, notification(answerKind, v.Whole(now)))
			default:
				news = append(news, notification(mailKind, v.Whole(now)))
			}
			return none
		})
		if err != nil {
			break
		}
	}
	return news, again, err
}

// notification has the shape of a row of `status`, so that one command serves both.
func notification(kind bus.ProblemKind, m bus.Message) bus.Problem {
	text := strings.TrimSpace(m.Body)
	if m.Subject != "" {
		text = m.Subject + ": " + text
	}
	if len(text) > maxShown {
		text = bus.Clip(text, maxShown) + "…"
	}
	return bus.Problem{Kind: kind, ID: m.ID, Agent: m.FromName, Since: m.CreatedAt, Reason: text, Remedy: "supercode message show " + m.ID}
}
