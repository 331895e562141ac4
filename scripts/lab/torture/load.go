//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

// The plain mailboxes. A sender's name says which way it takes.
var (
	senders = []string{"cli-1", "cli-2", "bus-1", "bus-2"}
	readers = []string{"reader-1", "reader-2"}
)

// maxLetters bounds what one sender sends in a round, and so the length of a conversation.
const maxLetters = 400

// script makes turns last a little, and gives some of them a tool call for mail to steer.
func (r *run) script(request model.Request) model.Reply {
	if request.Side {
		return model.Reply{}
	}
	token := tokenPattern.FindString(request.Text())
	r.mu.Lock()
	agent, known := r.recipients[token]
	r.mu.Unlock()
	if known {
		tell(r.steps[agent])
	}
	dice := rand.New(rand.NewPCG(r.seed, uint64(request.Seq)))
	gate := make(chan struct{})
	time.AfterFunc(time.Duration(dice.IntN(60))*time.Millisecond, func() { close(gate) })
	switch dice.IntN(5) {
	case 0:
		return model.Reply{Shell: "sleep 0.05"}
	case 1:
		return model.Reply{Text: answerTo(request), Pause: gate}
	}
	return model.Reply{Text: answerTo(request), Hold: gate}
}

// keepSending sends until ctx ends. The send that is under way then is finished.
func (r *run) keepSending(ctx context.Context, dice *rand.Rand, from string) error {
	for n := 0; n < maxLetters && pause(ctx, dice, 400*time.Millisecond); n++ {
		send := bus.Send{As: from, To: pick(dice, slices.Concat(r.agents, r.agents, readers)), Until: bus.Stored}
		switch roll := dice.IntN(20); {
		case roll < 3:
			send.Queue = true
		case roll < 4:
			send.AfterTurn = true
		case roll < 7 && !slices.Contains(readers, send.To):
			send.Ask, send.AfterTurn = true, roll == 4
		case roll < 10:
			send.Until = "" // waits for the first attempt
		}
		if _, err := r.post(send); err != nil {
			return err
		}
	}
	return nil
}

// post sends a new letter, again with the same key for as long as the outcome is unknown.
func (r *run) post(send bus.Send) (*letter, error) {
	l := &letter{token: tokenOf(r.tokens.Add(1)), from: send.As, to: send.To, ask: send.Ask}
	// A reader prints the key too, so it must not look like the token.
	send.Body, send.Key = "This is "+l.token+".", strings.ToUpper(l.token)
	r.mu.Lock()
	r.recipients[l.token] = l.to
	r.mu.Unlock()
	attempt := r.sendByCLI
	if strings.HasPrefix(send.As, "bus") {
		attempt = r.sendByBus
	}
	for deadline := time.Now().Add(2 * world.Patience); ; time.Sleep(20 * time.Millisecond) {
		tell(r.sends[l.to])
		progress, err := attempt(send)
		l.id = progress.ID
		if l.id != "" {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.evidence.letters = append(r.evidence.letters, l)
			return l, nil
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("a send was never acknowledged: %w", err)
		}
	}
}

func (r *run) sendByBus(send bus.Send) (bus.Progress, error) {
	send.Timeout = bus.Duration(time.Second)
	return call(r.World, bus.SendMessage, send)
}

func (r *run) sendByCLI(send bus.Send) (bus.Progress, error) {
	args := []string{"message", "send", send.To, send.Body, "--as", send.As, "--key", send.Key, "--json", "--timeout", "1s"}
	switch {
	case send.Queue:
		args = append(args, "--queue")
	case send.AfterTurn:
		args = append(args, "--after-turn")
	case send.Ask:
		args = append(args, "--steer")
	}
	if send.Ask {
		args[1] = "ask"
	} else if send.Until != "" {
		args = append(args, "--until", string(send.Until))
	}
	return world.Decode[bus.Progress](r.command(args...).Wait())
}

// call makes one request of the running daemon. It starts none, as that would take this program's own environment.
func call[Request, Reply any](w *world.World, route bus.Route[Request, Reply], request Request) (none Reply, _ error) {
	c, err := client.Dial(w.State)
	if err != nil {
		return none, err
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(context.Background(), world.Patience)
	defer cancel()
	return client.Call(ctx, c, route, request)
}

// keepReading reads an inbox until ctx ends, and kills some of the readers. They bring each dead daemon back.
func (r *run) keepReading(ctx context.Context, dice *rand.Rand, mailbox string) {
	for pause(ctx, dice, 100*time.Millisecond) {
		reader := r.command("message", "inbox", "--as", mailbox, "--json", "--wait", "--timeout", "1s")
		if dice.IntN(4) == 0 {
			// It is killed as soon as it has printed, or else at some moment.
			moment, cancel := context.WithTimeout(ctx, time.Duration(dice.IntN(1000))*time.Millisecond)
			_ = reader.Stdout.Await(moment, "tok")
			cancel()
			reader.Kill()
		}
		r.noteReading(mailbox, reader.Wait())
	}
}

func (r *run) noteReading(mailbox string, result world.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.evidence.readings = append(r.evidence.readings, reading{mailbox, result.Stdout, result.Code == 0})
}
