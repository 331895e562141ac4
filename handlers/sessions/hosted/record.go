package hosted

import (
	"log/slog"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/projections"
)

// record logs a fact. A fact does not stop being one because the disk is full, so it is offered until the log takes it.
func record[Fact, Reply any](h *Host, route bus.Route[Fact, Reply], fact Fact) {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		_, err := client.Call(h.recording, h.Client, route, fact)
		if err == nil {
			return
		}
		slog.Error("a fact was not recorded", "subject", route.Subject, "error", err)
		if bus.CodeOf(err) != bus.Failed {
			return
		}
		h.stall()
		select {
		case <-time.After(pause):
		case <-h.ctx.Done():
			return
		}
	}
}

// receipts records one receipt for each of those messages.
func (r *runtime) receipts(mail []string, receipt bus.Receipt) {
	if len(mail) == 0 {
		return
	}
	receipt.Door = bus.RuntimeDoor
	record(r.Host, bus.RecordReceipts, receipt.For(mail))
}

// giveBack makes mail Stored again.
func (r *runtime) giveBack(mail []string, reason string, fault bool) {
	if len(mail) > 0 {
		r.receipts(mail, bus.Receipt{State: bus.Waiting, Reason: reason, Fault: fault})
		r.revise()
	}
}

// revise makes every Delivery that was planned before now stale.
func (r *runtime) revise() {
	r.revised, _ = projections.Look(r.Store, (*projections.View).Position)
}

// emit adds to the agent's turn output.
func (r *runtime) emit(out bus.Output) {
	if out.At = time.Now().UTC(); r.turn != nil && out.Kind != bus.InputRefused {
		out.Turn = r.turn.ID
		if r.turn.silent && out.Kind != bus.Compacted {
			r.turn.silent = false
			r.Turns.Append(r.id, bus.Output{Kind: bus.TurnEngaged, At: out.At, Turn: out.Turn})
		}
	}
	r.thought.follow(&out, func() string { return "th-" + bus.RandomHex(8) })
	r.Turns.Append(r.id, out)
}
