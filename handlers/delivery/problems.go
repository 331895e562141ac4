package delivery

import (
	"cmp"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/projections"
)

// Problems gives everything that is stuck, oldest first.
func Problems(v *projections.View) []bus.Problem {
	problems := setbackProblems(v, v.Setbacks())
	for _, id := range v.Active() {
		problems = append(problems, waitingProblems(v, id)...)
	}
	slices.SortFunc(problems, func(a, b bus.Problem) int { return cmp.Or(a.Since.Compare(b.Since), strings.Compare(a.ID, b.ID)) })
	return problems
}

// ProblemsOf gives what is stuck at one mailbox.
func ProblemsOf(v *projections.View, mailbox string) []bus.Problem {
	return append(setbackProblems(v, v.SetbacksOf(mailbox)), waitingProblems(v, mailbox)...)
}

func setbackProblems(v *projections.View, setbacks []bus.Setback) []bus.Problem {
	problems := []bus.Problem{}
	for _, s := range setbacks {
		b, _ := v.Mailbox(s.Mailbox)
		p := bus.Problem{Kind: s.Kind, ID: s.ID, Agent: b.Name(), Since: s.At, Reason: s.Reason, Remedy: "supercode dismiss " + s.ID, NeedsOwner: true}
		if len(s.Mail) > 0 && b.Remote == nil {
			p.Remedy = "supercode message retry " + strings.Join(s.Mail, " ")
		}
		problems = append(problems, p)
	}
	return problems
}

func waitingProblems(v *projections.View, mailbox string) []bus.Problem {
	b, found := v.Mailbox(mailbox)
	if !found || b.Deleted {
		return nil
	}
	problems := sessionProblems(v, b)
	lists := []projections.List{projections.Held(b.ID), projections.Asked(b.ID), projections.Unread(b.ID)}
	// A plain mailbox's unread mail is not stuck, unless it is an ask: it is where it belongs.
	if b.Plain() {
		lists[2] = projections.Owed(b.ID, bus.AfterTurn)
	}
	for i, l := range lists {
		for m := range v.Each(l) {
			if !rests(v, m) && (i < 2 || !b.Plain() || m.Ask) {
				problems = append(problems, standingOf(v, b, m).problem())
			}
		}
	}
	for i := range problems {
		problems[i].Agent = b.Name()
	}
	return problems
}

func sessionProblems(v *projections.View, b projections.Mailbox) (problems []bus.Problem) {
	for _, a := range v.ApprovalsOf(b) {
		problems = append(problems, bus.Problem{Kind: bus.ApprovalProblem, ID: a.ID, Since: a.Since, Reason: v.WholeApproval(a).Summary, Remedy: a.Remedy(), NeedsOwner: true})
	}
	if b.Session.State == bus.SessionWaiting && !b.Running() {
		problems = append(problems, bus.Problem{
			Kind: bus.ApprovalProblem, ID: b.Session.ID, Since: b.Session.Since,
			Reason: "the session waits for an answer in its own terminal", Remedy: "answer it there, in " + b.Session.Cwd,
		})
	}
	pause, stall := b.Delivery.Pause, b.Delivery.Stall
	switch {
	case pause.Kind != "":
		problems = append(problems, bus.Problem{Kind: bus.PausedProblem, ID: b.ID, Since: pause.Since, Reason: pause.Reason, Remedy: pauseRemedy(b), NeedsOwner: pause.NeedsOwner})
	case !stall.Since.IsZero() && b.State() == bus.SessionBusy:
		p := bus.Problem{Kind: bus.StalledProblem, ID: b.ID, Since: stall.Since, NeedsOwner: true}
		p.Reason = "its turn shows no activity, and its last tool call was " + cmp.Or(v.StalledCall(b), "none")
		if p.Remedy = "look at its terminal, in " + b.Session.Cwd; b.Running() {
			p.Remedy = "supercode agent interrupt " + shellWord(b.Name())
		}
		problems = append(problems, p)
	}
	return problems
}

func pauseRemedy(b projections.Mailbox) string {
	switch pause := b.Delivery.Pause; {
	case b.Outside() && pause.Kind == bus.ContextFull:
		return "compact or clear the conversation in its own terminal, in " + b.Session.Cwd
	case b.Outside() && pause.Kind == bus.LoggedOut:
		return "log in again in its own terminal, in " + b.Session.Cwd + ", and tell it to carry on"
	case !pause.NeedsOwner:
		return ""
	case pause.Kind == bus.OverBudget:
		return pause.Remedy
	case pause.Kind == bus.ContextFull:
		return "supercode agent reset " + shellWord(b.Name())
	case pause.Remedy != "":
		return pause.Remedy + " && supercode agent start " + shellWord(b.Name())
	}
	return "supercode agent start " + shellWord(b.Name())
}

func (s standing) problem() bus.Problem {
	m, b := s.mail, s.box
	p := bus.Problem{Kind: bus.UndeliveredProblem, ID: m.ID, Since: m.CreatedAt, Reason: s.reason()}
	if m.Ask && (m.State == bus.Delivered || b.Plain()) {
		p.Kind = bus.UnansweredProblem
	}
	_, paused := s.paused()
	switch {
	case m.State == bus.Held:
		p.Kind, p.Remedy, p.NeedsOwner = bus.HeldProblem, s.holdRemedy(), true
	case m.State == bus.Stored && m.ToMachine != "":
		p.Remedy = "supercode link list"
	case paused:
		p.Remedy = pauseRemedy(b)
	case m.State != bus.Stored && b.Approvals > 0, b.Unconfirmed():
		p.Remedy = "supercode approvals"
	case m.Ask && b.Plain():
		p.Remedy, p.NeedsOwner = "supercode message reply "+m.ID+" TEXT", b.ID == s.view.Machine().Owner
		// Only its recipient's reply answers it.
		if !p.NeedsOwner {
			p.Remedy += " --as " + shellWord(b.Name())
		}
	case p.Kind == bus.UnansweredProblem:
		p.Remedy = "supercode message wait " + m.ID
	case b.Session.Halted != 0 && s.blocked.reason != "" && !s.blocked.passing:
		p.Remedy, p.NeedsOwner = "supercode agent start "+shellWord(b.Name()), true
	case s.faulty:
		p.Remedy, p.NeedsOwner = "supercode message release "+m.ID, s.exhausted()
	case m.State == bus.Handed || s.attempt.ID != "":
		p.Remedy = "supercode message show " + m.ID
	default:
		p.Remedy, p.NeedsOwner = "supercode message cancel "+m.ID, s.blocked.reason != "" && !s.blocked.passing
	}
	return p
}

func (s standing) holdRemedy() string {
	switch hold := s.mail.Last(); {
	case hold.Door == bus.LinkDoor:
		return "run `supercode status` on " + s.mail.ToMachine
	case hold.Guard == bus.RecipientGuard:
		return "accept it in the session's own terminal, in " + s.box.Session.Cwd
	case hold.Guard == bus.PermissionGuard:
		return "supercode message release " + s.mail.ID + " --always"
	}
	return "supercode message release " + s.mail.ID
}

// rests reports whether m is on another machine with nothing to wait for here: it is in a plain mailbox, or the link has ended.
func rests(v *projections.View, m projections.Mail) bool {
	if m.ToMachine == "" || m.State == bus.Stored {
		return false
	}
	if seen, found := v.SeenAt(m.ToMachine, m.To); found {
		return seen.Harness == "" && m.State == bus.Handed && !m.Ask
	}
	_, linked := v.Link(m.ToMachine)
	return !linked
}

// shellWord quotes text, if it needs that, for a command that a person will paste.
func shellWord(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-") == "" && !strings.HasPrefix(text, "-") {
		return text
	}
	// The @ is ignored in a recipient, and keeps a leading dash from reading as a flag.
	return bus.ShellQuote("@" + text)
}
