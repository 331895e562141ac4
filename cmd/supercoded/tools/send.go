package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
	"supercode/handlers/harness"
)

// How long ask_agent waits, in seconds.
const (
	defaultAskWait = 45
	maxAskWait     = 50
)

type sendInput struct {
	To       string `json:"to,omitempty" jsonschema:"a or a,b"`
	Message  string `json:"message"`
	Subject  string `json:"subject,omitempty"`
	ReplyTo  string `json:"reply_to,omitempty" jsonschema:"id of the message you answer"`
	Queue    bool   `json:"queue,omitempty" jsonschema:"do not wake it"`
	Progress bool   `json:"progress,omitempty" jsonschema:"report on reply_to without answering it"`
	Key      string `json:"key,omitempty" jsonschema:"idempotency key"`
}

func sendMessage(ctx context.Context, c call, in sendInput) (_ string, err error) {
	send := bus.Send{To: in.To, Body: in.Message, Subject: in.Subject, Queue: in.Queue, Key: in.Key, Progress: in.Progress}
	if in.ReplyTo != "" {
		send.ReplyTo, err = bus.ParseMessageID(in.ReplyTo)
		if err != nil {
			return "", err
		}
	}
	if err := bus.CheckBody(send.Body); err != nil {
		return "", err
	}
	progress, err := c.line.Send(ctx, send, time.Time{})
	switch {
	case err != nil:
		return "", err
	case progress.State == bus.MailFailed && len(progress.Each) == 0:
		return "", errors.New(describe(progress))
	case !progress.Reached:
		return describe(progress) + "\n" + plain.DoNotResend, nil
	}
	return describe(progress), nil
}

type askInput struct {
	To             string  `json:"to"`
	Message        string  `json:"message"`
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty"`
}

func (in askInput) wait() time.Duration {
	seconds := float64(defaultAskWait)
	if in.TimeoutSeconds > 0 {
		seconds = min(in.TimeoutSeconds, maxAskWait)
	}
	return time.Duration(seconds * float64(time.Second))
}

func askAgent(ctx context.Context, c call, in askInput) (string, error) {
	if err := bus.CheckBody(in.Message); err != nil {
		return "", err
	}
	deadline := time.Now().Add(in.wait())
	self, err := client.Request(ctx, c.line, bus.FindPeer, bus.Target{})
	if err != nil {
		return "", err
	}
	waiter := c.line.NewWaiter("", deadline, self.Harness != "")
	c.lend(waiter.Loan)
	p, err := waiter.Ask(ctx, bus.Send{To: in.To, Body: in.Message, AfterTurn: true})
	switch {
	case err != nil:
		return "", err
	case len(p.Each) > 0:
		return "pending: " + describe(p) + "\n" + plain.Pending(self, harness.ReadTool), nil
	case p.State == bus.MailFailed:
		return "", errors.New(describe(p))
	case !p.Reached && p.State == bus.Answered:
		return describe(p), nil
	case !p.Reached:
		return "pending: " + describe(p) + latestProgress(p) + "\n" + plain.Pending(self, harness.ReadTool), nil
	}
	answer := bus.Message{ID: p.AnswerID, FromName: p.ToName, InReplyTo: p.ID, Body: p.Answer, CreatedAt: time.Now()}
	return renderPart(answer, 0, self), nil
}

// latestProgress quotes what the asked agent last reported, on one line.
func latestProgress(p bus.Progress) string {
	const shown = 1000
	if len(p.Progress) == 0 {
		return ""
	}
	return fmt.Sprintf("\nIts latest progress, which is not the answer: %q", bus.Clip(p.Progress[len(p.Progress)-1], shown))
}

type statusInput struct {
	ID string `json:"id"`
}

func messageStatus(ctx context.Context, c call, in statusInput) (string, error) {
	id, err := bus.ParseMessageID(in.ID)
	if err != nil {
		return "", err
	}
	// Every message has come that far, so this waits for nothing, and it fetches no body.
	p, err := client.Request(ctx, c.line, bus.AwaitProgress, bus.Await{ID: id, Until: bus.Stored})
	if err != nil {
		return "", err
	}
	text := describe(bus.Progress{ID: p.ID, ToName: p.ToName, State: p.State, Reason: p.Reason})
	if p.State == bus.Answered {
		text += fmt.Sprintf("; the answer is %s", p.AnswerID)
	}
	return text, nil
}

// describe gives a line for each message of a send.
func describe(sent bus.Progress) string {
	var lines []string
	for _, p := range sent.All() {
		lines = append(lines, p.ID+" "+plain.Progress(p))
	}
	return strings.Join(lines, "\n")
}
