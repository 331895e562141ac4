package hosted

import (
	"cmp"
	"context"
	"slices"

	"supercode/bus"
	"supercode/bus/client"
)

// compactionOutputs is more than a compaction and the start of the next turn put into TURNS.
const compactionOutputs = 1000

// compact has the machine make a compaction attempt, and says what came of it.
func (c *Changer) compact(ctx context.Context, caller bus.Caller, q bus.Target) (report bus.AgentReport, err error) {
	r, err := c.host.hosted(q.Name)
	if err != nil {
		return report, err
	}
	var before uint64
	attempt, err := within(ctx, r, func() (bus.Attempt, error) {
		if err := r.startToCompact(); err != nil {
			return bus.Attempt{}, err
		}
		before = r.Turns.Last(r.id)
		return client.Call(ctx, r.Client, bus.RecordCompaction, bus.Target{Name: r.address()})
	})
	if err == nil {
		err = r.Cues.Until(ctx, r.id, func() (bool, error) {
			b, err := r.mailbox()
			_, open := b.Delivery.Attempt(attempt.ID)
			return !open, err
		})
	}
	if err == nil {
		err = r.compactionOutcome(ctx, before)
	}
	if err != nil {
		return report, err
	}
	return c.report(r.id, caller)
}

func (r *runtime) startToCompact() error {
	b, err := r.mailbox()
	if err == nil {
		err = r.vacant(b)
	}
	switch {
	case err != nil:
		return err
	case b.Session.ID == "":
		return bus.Errorf(bus.Invalid, "%s has no conversation yet, so there is nothing to compact", b.Name())
	}
	return r.start()
}

// compactionOutcome reads the turn that follows that output.
func (r *runtime) compactionOutcome(ctx context.Context, after uint64) error {
	outputs, _, _, err := r.Turns.Before(ctx, r.id, after+compactionOutputs, compactionOutputs)
	if err != nil {
		return err
	}
	b, _ := r.mailbox()
	for _, out := range slices.DeleteFunc(outputs, func(out bus.Output) bool { return out.Seq <= after }) {
		switch out.Kind {
		case bus.Compacted:
			return nil
		case bus.TurnEnded:
			return bus.Errorf(bus.Failed, "%s was not compacted: %s", b.Name(), cmp.Or(out.End.Error, out.End.Text, "its harness gave no reason"))
		case bus.RuntimeEnded:
			return bus.Errorf(bus.Failed, "%s was not compacted: %s", b.Name(), out.Text)
		}
	}
	return bus.Errorf(bus.Unsupported, "%s did not take the request to compact %s; only claude-code, codex and pi can be told to, and the others compact by themselves", b.Harness(), b.Name())
}
