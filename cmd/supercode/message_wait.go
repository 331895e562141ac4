package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
	"supercode/handlers/harness/all"
)

// How long an answer is awaited by default. A session must have its result before its shell tool gives up.
const (
	ownerWait      = 10 * time.Minute
	sessionWait    = 45 * time.Second
	answerTimeouts = "10m; in a session 45s, or 8s in Codex"
)

func (a *app) messageWait() *cobra.Command {
	var wait timeout
	cmd := a.verb(&cobra.Command{
		Use:   "wait ID...",
		Short: "Wait for the answers to earlier questions",
		Long:  "Prints each answer in the order of the ids. With --json, each is an object on a line of its own.\nA session is not shown an answer that it has been given already.",
		Example: `
  a=$(supercode message ask worker-1 --no-wait 'Test the parser.')
  b=$(supercode message ask worker-2 --no-wait 'Test the printer.')
  supercode message wait "$a" "$b"`,
		Args: arguments(1, many),
	}, func(ctx context.Context, args []string) error {
		ids, err := messageIDs(args...)
		if err != nil {
			return err
		}
		defer a.reportWhileWaiting(answerAdvice)()
		waiter, err := a.newWaiter(ctx, wait)
		if err != nil {
			return err
		}
		defer waiter.Close()
		return a.awaitAll(ctx, waiter, ids)
	})
	timeoutFlag(cmd, &wait, answerTimeouts)
	return cmd
}

func (a *app) newWaiter(ctx context.Context, wait timeout) (*client.Waiter, error) {
	self, err := a.self(ctx)
	if err != nil {
		return nil, err
	}
	return a.line.NewWaiter(a.as, wait.deadline(defaultWait(self.Harness)), self.Harness != ""), nil
}

// defaultWait is how long a caller in a session of that harness, or in none, awaits an answer.
func defaultWait(harness string) time.Duration {
	if harness == "" {
		return ownerWait
	}
	return cmp.Or(all.InfoOf(harness).ShellWait, sessionWait)
}

// awaitAll prints every answer, and ends as the worst of them does.
func (a *app) awaitAll(ctx context.Context, waiter *client.Waiter, ids []string) error {
	asks, err := waiter.Follow(ctx, ids)
	if err != nil {
		return err
	}
	var shortfalls []error
	for _, ask := range asks {
		progress, err := waiter.Wait(ctx, ask)
		if err == nil {
			err = a.printAnswer(ctx, waiter, progress, len(asks) > 1)
		}
		if _, short := errors.AsType[*shortfall](err); err != nil && !short {
			return err
		}
		shortfalls = append(shortfalls, err)
	}
	return worst(shortfalls)
}

// answer is the JSON of `ask` and `wait`, which always has these fields.
type answer struct {
	bus.Progress
	Answer     string `json:"answer"`
	AnswerKind string `json:"answer_kind"`
	Pending    bool   `json:"pending"`
}

// printAnswer prints the end of a wait, and only then counts the answer as read.
func (a *app) printAnswer(ctx context.Context, waiter *client.Waiter, p bus.Progress, titled bool) (err error) {
	pending := !p.Reached && p.State != bus.MailFailed && p.State != bus.Answered
	interim := pending && len(p.Progress) > 0
	if interim {
		p.Answer, p.AnswerKind = p.Progress[len(p.Progress)-1], bus.InterimAnswer
	}
	switch {
	case a.json:
		err = writeJSON(answer{Progress: p, Answer: p.Answer, AnswerKind: p.AnswerKind, Pending: pending})
	case interim && titled:
		err = write(fmt.Sprintf("── %s has not answered %s yet, and last said\n%s", p.ToName, p.ID, endLine(p.Answer)))
	case !p.Reached && !interim:
	case titled:
		err = write(fmt.Sprintf("── %s answers %s\n%s", p.ToName, p.ID, endLine(p.Answer)))
	default:
		err = writeBody(p.Answer)
	}
	if err != nil {
		return unprinted(err, answerAdvice(p.ID))
	}
	if err := waiter.Settle(ctx); err != nil {
		note("supercode: %v", err)
	}
	if p.State == bus.Answered {
		return fellShort(p, p.ID+" "+plain.Progress(bus.Progress{ToName: p.ToName, State: p.State, Reason: p.Reason}))
	}
	advice := answerAdvice(p.ID)
	if pending && waiter.Yield {
		self, _ := a.self(ctx) // with no daemon to ask, the usual advice will do
		advice = plain.Pending(self, "`supercode message inbox`")
	}
	if interim {
		advice = "What was printed is its latest progress, not its answer. " + advice
	}
	return fellShort(p, fmt.Sprintf("pending: %s %s\n%s %s", p.ID, plain.Progress(p), plain.DoNotResend, advice))
}

func answerAdvice(id string) string {
	return "Its answer will arrive as mail, or `supercode message wait " + id + "` prints it."
}
