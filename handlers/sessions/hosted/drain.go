package hosted

import (
	"context"
	"time"

	"supercode/handlers/harness"
)

// drainLimit bounds Drain's wait for a runtime that is itself waiting for its harness, as when a hook sends mail.
const drainLimit = 2 * time.Second

// Drain waits until all that an agent's harness has said so far is in the log. A tool's call reaches the
// daemon by a shorter way than the harness's events, and may otherwise overtake the input that caused it.
func (h *Host) Drain(ctx context.Context, mailbox string) {
	r := h.runtime(mailbox)
	conn := r.kept.Load()
	if conn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, drainLimit)
	defer cancel()
	last, err := conn.Last(ctx)
	if err != nil {
		return
	}
	// Without it, the log's view is only a little older.
	_ = r.do(ctx, func() error {
		if after, _ := conn.Backlog(); r.conn == conn && last > max(after, r.received) {
			r.receiveUntil(func(event harness.Event) bool { return event.Cursor >= last })
		}
		return nil
	})
}

// drain takes in the events that are ready.
func (r *runtime) drain() {
	// A harness that never pauses must not keep a task waiting for ever.
	for n := 0; r.conn != nil && n < 1000; n++ {
		select {
		case event, open := <-r.conn.Events():
			r.receive(event, open)
		default:
			return
		}
	}
}
