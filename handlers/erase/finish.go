package erase

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"time"

	"supercode/bus"
	"supercode/bus/embedded"
	"supercode/bus/sys/home"
)

// Outcome is how an erasure ended, for its caller to hear.
type Outcome struct {
	erasure bus.Erasure
	err     error
}

// Finish carries out the erasure that was planned, if any, with a server of its own. An error leaves it
// planned. One that fails by itself is given up instead, so that it does not keep the daemon from starting.
func Finish(ctx context.Context, options embedded.Options) (*Outcome, error) {
	dir := options.Home
	p, err := readPlan(dir)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			slog.Error("an erasure is given up, as its plan cannot be read; run it again")
		}
		return nil, removeDurably(dir, dir.Path(planDir))
	}
	options.Progress("erasing")
	server, err := embedded.Start(options)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	erasure, err := carryOut(ctx, dir, server.Log(), p)
	if err != nil && ctx.Err() != nil {
		return nil, err
	}
	if err != nil {
		slog.Error("an erasure is given up; run it again", "error", err)
		err = bus.Errorf(bus.Failed, "the text is not yet erased everywhere; run this again once the cause is gone: %v", err)
	}
	return &Outcome{erasure, err}, removeDurably(dir, dir.Path(planDir))
}

// survey finds what an erasure would change.
func survey(ctx context.Context, dir home.Dir, log *embedded.Log, p plan) (bus.Erasure, error) {
	e := newEraser(p)
	turns := newTurnsEraser(e)
	err := errors.Join(log.Scan(ctx, embedded.Events, e.event), log.Scan(ctx, embedded.Turns, turns.gather))
	if err == nil {
		err = log.Scan(ctx, embedded.Turns, turns.edit)
	}
	if err == nil {
		err = e.files(dir, false)
	}
	return e.found.report(p.Found), err
}

// carryOut rewrites both streams even if no message of theirs has the text, since their files can hold dropped ones.
func carryOut(ctx context.Context, dir home.Dir, log *embedded.Log, p plan) (bus.Erasure, error) {
	e := newEraser(p)
	turns := newTurnsEraser(e)
	for _, step := range []func() error{
		func() error { return removeDurably(dir, dir.Projections()) },
		func() error { return log.Rewrite(ctx, embedded.Events, "erasing from the log", e.event) },
		func() error { return log.Scan(ctx, embedded.Turns, turns.gather) },
		func() error { return log.Rewrite(ctx, embedded.Turns, "erasing from the turns' output", turns.edit) },
		func() error { return e.files(dir, true) },
	} {
		if err := step(); err != nil {
			return p.Found, err
		}
	}
	erasure := e.found.report(p.Found)
	erasure.Done = true
	return erasure, record(ctx, log, p.Owner, erasure)
}

// record appends the erasure, unless a start that then crashed has. Nothing else can have been appended since.
func record(ctx context.Context, log *embedded.Log, owner string, erasure bus.Erasure) error {
	// The lists can be long, and a file's name can be the text.
	logged := bus.Erasure{Request: erasure.Request, Done: true, IDs: erasure.IDs, Events: erasure.Events, Outputs: erasure.Outputs, Files: []string{}, Remains: []string{}}
	event := bus.Event{Format: bus.LogFormat, Type: bus.TextErased, At: time.Now().UTC(), Mailbox: owner, Erasure: &logged}
	data, err := bus.Encode(event)
	if err != nil {
		return err
	}
	request, _ := bus.Encode(erasure.Request) // a string always encodes
	request, recorded := append([]byte(`"erasure":{"request":`), request...), false
	err = log.Replay(ctx, max(log.Last(), 1)-1, func(_ uint64, last []byte) error {
		recorded = bytes.Contains(last, request)
		return nil
	})
	if err != nil || recorded {
		return err
	}
	return log.Append(ctx, log.Last(), []bus.Record{{Topic: event.Topic(), Data: data}})
}
