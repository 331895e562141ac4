package commands

import (
	"context"

	"supercode/bus"
	"supercode/projections"
)

// submitAsk is submit for a command that asks something. An ask keeps open the tasks that its sender is working on,
// so a hosted sender's runtime is drained first: the log must show which those are.
func submitAsk[Command, Reply any](ctx context.Context, w *Writer, caller bus.Caller, decide decider[Command, Reply], cmd Command) func() (Reply, error) {
	from, _ := projections.Look(w.store, func(v *projections.View) projections.Mailbox { // the writer reports a store that cannot be read
		b, _ := v.SessionOf(caller)
		return b
	})
	if !from.Running() {
		return submit(ctx, w, caller, decide, cmd)
	}
	return func() (Reply, error) {
		w.Drain(ctx, from.ID)
		return submit(ctx, w, caller, decide, cmd)()
	}
}
