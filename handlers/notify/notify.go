// Package notify runs the owner's notify_command when something comes to need them, or mail comes for them.
package notify

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/bus/sys/proc"
	"supercode/handlers/delivery"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
	"supercode/projections"
)

const (
	// commandLimit bounds one run of the command.
	commandLimit = 30 * time.Second
	// settling lets a burst of events pass, so that a backlog is looked at once and a passing state not at all.
	settling = 100 * time.Millisecond
	// patience is how long something that should clear by itself may wait before the owner hears of it.
	patience = 10 * time.Minute
)

// Notifier runs a command once for each new row of `status`, and for each message to the owner that no command was waiting for.
type Notifier struct {
	store   *projections.Store
	base    harness.Base
	command []string
	mail    ownersMail

	mu    sync.Mutex
	dirty map[string]bool
	cued  chan struct{}
	// told holds each mailbox's problems that the owner knows of.
	told map[string]map[problem]bool
	// later holds the mailboxes that must be looked at again with no event to say so, and when.
	later map[string]time.Time
}

type problem struct {
	kind bus.ProblemKind
	id   string
}

// New gives a Notifier. What is stuck or has come already is taken as known, so that a restart repeats nothing.
// listening reports whether some client subscribes to a subject.
func New(store *projections.Store, cues *service.Cues, base harness.Base, command []string, listening func(string) bool) (*Notifier, error) {
	n := &Notifier{
		store: store, base: base, command: command, mail: ownersMail{store: store, listening: listening}, cued: make(chan struct{}, 1),
		dirty: map[string]bool{}, told: map[string]map[problem]bool{}, later: map[string]time.Time{},
	}
	if len(command) == 0 {
		return n, nil
	}
	cues.Listen(func(_ bus.EventType, mailbox string) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.dirty[mailbox] = true
		service.Signal(n.cued)
	})
	troubled, err := projections.Look(store, func(v *projections.View) []string {
		n.mail.seen = v.Position()
		return v.Active()
	})
	for _, mailbox := range troubled {
		n.newProblems(mailbox)
	}
	return n, err
}

// Run notifies until ctx ends.
func (n *Notifier) Run(ctx context.Context) error {
	for {
		var pause time.Duration
		if len(n.later) > 0 {
			pause = max(1, time.Until(slices.MinFunc(slices.Collect(maps.Values(n.later)), time.Time.Compare)))
		}
		if !service.Sleep(ctx, n.cued, pause) || !service.Sleep(ctx, nil, settling) {
			return nil
		}
		for _, mailbox := range n.due() {
			n.tell(ctx, n.newProblems(mailbox))
		}
		n.tell(ctx, n.newMail())
	}
}

func (n *Notifier) tell(ctx context.Context, news []bus.Problem) {
	for _, p := range news {
		if err := n.run(ctx, p); err != nil && ctx.Err() == nil {
			slog.Warn("notify_command failed", "error", err)
		}
	}
}

func (n *Notifier) newMail() []bus.Problem {
	news, again, err := n.mail.news()
	if err != nil {
		slog.Warn("the owner's mail could not be listed", "error", err)
	}
	if !again.IsZero() {
		n.lookAgain(n.mail.awaited[0].ToMailbox, again)
	}
	return news
}

func (n *Notifier) lookAgain(mailbox string, at time.Time) {
	if first, some := n.later[mailbox]; !some || at.Before(first) {
		n.later[mailbox] = at
	}
}

func (n *Notifier) due() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	for mailbox, at := range n.later {
		if time.Until(at) <= 0 {
			n.dirty[mailbox] = true
		}
	}
	defer clear(n.dirty)
	return slices.Collect(maps.Keys(n.dirty))
}

// newProblems gives a mailbox's problems that the owner should hear of and has not.
func (n *Notifier) newProblems(mailbox string) (news []bus.Problem) {
	delete(n.later, mailbox)
	problems, err := projections.Look(n.store, func(v *projections.View) []bus.Problem { return delivery.ProblemsOf(v, mailbox) })
	if err != nil {
		slog.Warn("problems could not be listed", "error", err)
		return nil
	}
	told := map[problem]bool{}
	for _, p := range problems {
		key, overdue := problem{p.Kind, p.ID}, p.Since.Add(patience)
		switch {
		case n.told[mailbox][key]:
		case p.NeedsOwner || time.Until(overdue) <= 0:
			news = append(news, p)
		default:
			n.lookAgain(mailbox, overdue)
			continue
		}
		told[key] = true
	}
	n.told[mailbox] = told
	if len(told) == 0 {
		delete(n.told, mailbox)
	}
	return news
}

// run gives the command one problem, as a line of JSON on its stdin.
func (n *Notifier) run(ctx context.Context, p bus.Problem) error {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	details, err := bus.Encode(p)
	if err != nil || ctx.Err() != nil {
		return err
	}
	env, err := n.base.Env("")
	if err != nil {
		return err
	}
	command := proc.Command{Argv: n.command, Env: env, Dir: string(n.base.Home)}
	return stdio.Filter(ctx, n.base.Launch, command, append(details, '\n'), stdio.Ignore)
}
