package commands

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// An agent's worktree is committed before the command that ends its task reaches the writer, which waits for nobody.
// So no asker hears of work that is not on its branch. After a crash between the two the command comes again, and finds nothing more to commit.

// Committer commits what an agent has left in its worktree, and says what its branch then holds.
type Committer func(ctx context.Context, agent bus.Agent, subject string) (report string)

// reportMark parts an answer from the report on its branch.
const reportMark = "\n\n[supercode] "

func withReport(answer, report string) string {
	return bus.Clip(answer, bus.MaxBody-len(reportMark)-len(report)) + reportMark + report
}

func commitSubject(v *projections.View, agent projections.Mailbox, task projections.Mail) string {
	about := "Work left at the end of a turn"
	if task.ID != "" {
		line, _, _ := strings.Cut(strings.TrimSpace(v.Whole(task).Body), "\n")
		about = cmp.Or(task.Subject, bus.OneLine(strings.ReplaceAll(line, "\x00", " ")))
	}
	return bus.Clip(agent.Name()+": "+about, 72)
}

// submitSend is submit for a send, which may be the answer of an agent that has a worktree.
func (w *Writer) submitSend(ctx context.Context, caller bus.Caller, cmd bus.Send) func() (sent, error) {
	submit := submit[bus.Send, sent]
	if cmd.Ask {
		submit = submitAsk
	}
	if cmd.ReplyTo == "" || cmd.Progress || len(caller.Ancestors) == 0 && caller.Session == nil {
		return submit(ctx, w, caller, w.sender(cmd.Repo), cmd)
	}
	var from projections.Mailbox
	subject, _ := projections.Look(w.store, func(v *projections.View) string { // the writer reports a store that cannot be read
		s := situation{View: v}
		from, _ = v.SessionOf(caller)
		if from.Worktree().Dir == "" || checkSend(cmd) != nil {
			return ""
		}
		if first, repeated := earlier(s, from, cmd); repeated {
			if stored := v.Whole(first).Body; strings.HasPrefix(stored, cmd.Body+reportMark) {
				cmd.Body = stored
			}
			return ""
		}
		task, _ := parentOf(s, cmd)
		if to, err := recipient(s, from, cmd.To, task); err != nil || !task.Ask || !answers(s, from, to, task) {
			return ""
		}
		return commitSubject(v, from, task)
	})
	if subject == "" {
		return submit(ctx, w, caller, w.sender(cmd.Repo), cmd)
	}
	return func() (sent, error) {
		cmd.Body = withReport(cmd.Body, w.Commit(ctx, *from.Agent, subject))
		if ctx.Err() != nil {
			return sent{}, ctx.Err() // the commit was cut short, and the next daemon makes it
		}
		return submit(ctx, w, caller, w.sender(cmd.Repo), cmd)()
	}
}

func isEnding(o bus.Observation) bool {
	return o.Kind == bus.SawTurnEnd || o.Kind == bus.SawEnd || o.Kind == bus.SawQuiet
}

// submitObservations is submit for what a session saw, which may end a task of an agent that has a worktree.
func (w *Writer) submitObservations(ctx context.Context, caller bus.Caller, cmd bus.Observations) func() (bus.Observed, error) {
	if !slices.ContainsFunc(cmd.Seen, isEnding) {
		return submit(ctx, w, caller, observe, cmd)
	}
	if b, _ := w.store.Mailbox(cmd.Mailbox); b.Worktree().Dir == "" {
		return submit(ctx, w, caller, observe, cmd)
	}
	return func() (all bus.Observed, _ error) {
		for _, o := range cmd.Seen {
			one := cmd
			one.Seen = []bus.Observation{w.commitBefore(ctx, cmd.Mailbox, o)}
			if ctx.Err() != nil {
				return all, ctx.Err()
			}
			observed, err := submit(ctx, w, caller, observe, one)()
			if err != nil {
				return all, err
			}
			all.Ended = append(all.Ended, observed.Ended...)
		}
		return all, nil
	}
}

// commitBefore commits if o ends a task, and gives o with the report in the text that answers.
func (w *Writer) commitBefore(ctx context.Context, mailbox string, o bus.Observation) bus.Observation {
	if !isEnding(o) {
		return o
	}
	var b projections.Mailbox
	var subject string
	foreseen, _ := projections.Look(w.store, func(v *projections.View) delivery.Conclusion { // as above
		b, _ = v.Mailbox(mailbox)
		c := delivery.Foresee(situation{View: v, now: w.Now().UTC(), listening: w.Listening}.world(), b, o)
		subject = commitSubject(v, b, c.Task)
		return c
	})
	if !foreseen.Ends {
		return o
	}
	report := w.Commit(ctx, *b.Agent, subject)
	if foreseen.SendsText && o.Turn != nil && o.Turn.Text != "" {
		o.Turn = new(*o.Turn)
		o.Turn.Text = withReport(o.Turn.Text, report)
	}
	return o
}
