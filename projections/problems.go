package projections

import (
	"slices"
	"strings"

	"supercode/bus"
)

// Troubled gives the mailboxes that may have problems.
func (v *View) Troubled() []string {
	boxes := slices.Concat(v.having(unreadKind), v.having(heldKind), v.having(askedKind), v.fields(listedPrefix))
	slices.Sort(boxes)
	return slices.Compact(boxes)
}

// Problems gives everything that is stuck, oldest first.
func (v *View) Problems() []bus.Problem {
	problems := []bus.Problem{}
	// One scan serves all the mailboxes: each would cost a seek in every level of the store.
	approvals := map[string][]bus.Approval{}
	for _, a := range loadAll[bus.Approval](v, allApprovals) {
		approvals[a.Mailbox] = append(approvals[a.Mailbox], a)
	}
	for _, id := range v.Troubled() {
		problems = append(problems, v.problemsOf(id, func(id string) []bus.Approval { return approvals[id] })...)
	}
	slices.SortFunc(problems, func(a, b bus.Problem) int {
		if order := a.Since.Compare(b.Since); order != 0 {
			return order
		}
		return strings.Compare(a.ID, b.ID)
	})
	return problems
}

// ProblemsOf gives what is stuck at one mailbox.
func (v *View) ProblemsOf(mailbox string) []bus.Problem {
	return v.problemsOf(mailbox, func(id string) []bus.Approval { return loadAll[bus.Approval](v, allApprovals.and(id)) })
}

func (v *View) problemsOf(mailbox string, approvalsOf func(mailbox string) []bus.Approval) []bus.Problem {
	b, found := v.Mailbox(mailbox)
	if !found || b.Deleted {
		return nil
	}
	var problems []bus.Problem
	add := func(p bus.Problem) {
		p.Agent = b.Name()
		problems = append(problems, p)
	}
	for _, a := range approvalsOf(b.ID) {
		add(bus.Problem{Kind: bus.ApprovalProblem, ID: a.ID, Since: a.Since, Reason: a.Summary, Remedy: a.Remedy(), NeedsOwner: true})
	}
	if b.Session.State == bus.SessionWaiting && !b.Running() {
		add(bus.Problem{
			Kind: bus.ApprovalProblem, ID: b.Session.ID, Since: b.Session.Since,
			Reason: "the session waits for an answer in its own terminal", Remedy: "answer it there, in " + b.Session.Cwd,
		})
	}
	if f := b.Failure; f != nil {
		remedy := "supercode message send " + shellWord(b.Name()) + " 'Try again.'"
		add(bus.Problem{Kind: bus.FailedTurnProblem, ID: f.Turn, Since: f.At, Reason: f.Error, Remedy: remedy, NeedsOwner: true})
	}
	lists := []List{Held(b.ID), Asked(b.ID)}
	// A plain mailbox's unread mail is not stuck: it is where it belongs.
	if !b.Plain() {
		lists = append(lists, Unread(b.ID))
	}
	for _, l := range lists {
		for m := range v.Each(l) {
			if !v.rests(m) {
				add(v.problem(b, m))
			}
		}
	}
	if b.Plain() {
		for m := range v.Each(Owed(b.ID, bus.AfterTurn)) {
			if m.Ask {
				add(v.problem(b, m))
			}
		}
	}
	return problems
}

func (v *View) problem(b Mailbox, m Mail) bus.Problem {
	var blocked obstacle
	if m.State == bus.Stored {
		blocked = v.obstacle(b, m)
	}
	tried := v.attempted(b, m, blocked)
	p := bus.Problem{Kind: bus.UndeliveredProblem, ID: m.ID, Since: m.CreatedAt, Reason: v.reason(b, tried, blocked)}
	switch {
	case m.State == bus.Held && m.Last().Door == bus.LinkDoor:
		p.Kind, p.Remedy, p.NeedsOwner = bus.HeldProblem, "run `supercode status` on "+m.ToMachine, true
	case m.State == bus.Stored && m.ToMachine != "":
		p.Remedy = "supercode link list"
	case m.State == bus.Held && m.Last().Guard == bus.RecipientGuard:
		p.Kind, p.Remedy, p.NeedsOwner = bus.HeldProblem, "accept it in the session's own terminal, in "+b.Session.Cwd, true
	case m.State == bus.Held:
		p.Kind, p.Remedy, p.NeedsOwner = bus.HeldProblem, "supercode message release "+m.ID, true
	case m.State != bus.Stored && b.Session.State == bus.SessionWaiting && b.Running():
		p.Remedy = "supercode approvals"
		if m.Ask && m.State == bus.Delivered {
			p.Kind = bus.UnansweredProblem
		}
	case m.Ask && b.Plain():
		p.Kind, p.Remedy = bus.UnansweredProblem, "supercode message reply "+m.ID+" TEXT"
		// Only its recipient's reply answers it.
		if p.NeedsOwner = b.ID == v.Machine().Owner; !p.NeedsOwner {
			p.Remedy += " --as " + shellWord(b.Name())
		}
	case m.Ask && m.State == bus.Delivered:
		p.Kind, p.Remedy = bus.UnansweredProblem, "supercode message wait "+m.ID
	case m.State == bus.Handed:
		p.Remedy = "supercode message show " + m.ID
	case b.Session.Halted != 0 && blocked.reason != "" && !blocked.passing:
		p.Remedy, p.NeedsOwner = "supercode agent start "+shellWord(b.Name()), true
	case tried.Last().Fault:
		p.Remedy, p.NeedsOwner = "supercode message release "+tried.ID, tried.Faults >= MaxFaults
	default:
		p.Remedy, p.NeedsOwner = "supercode message cancel "+m.ID, blocked.reason != "" && !blocked.passing
	}
	return p
}

// shellWord quotes text, if it needs that, for a command that a person will paste.
func shellWord(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-") == "" && !strings.HasPrefix(text, "-") {
		return text
	}
	// The @ is ignored in a recipient, and keeps a leading dash from reading as a flag.
	return bus.ShellQuote("@" + text)
}
