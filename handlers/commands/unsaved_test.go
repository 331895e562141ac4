package commands

import (
	"testing"
	"testing/synctest"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/projections"
)

func TestMailIsInDoubtUntilALaterTurnVouchesForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, home.DefaultConfig())
		r.host(bus.Agent{Name: "worker"}, 100)
		turn := func(id string, saved time.Time, want int) {
			t.Helper()
			r.take("worker", id, r.send(bus.Caller{}, bus.Send{To: "worker", Body: id}).ID)
			r.end("worker", bus.Turn{ID: id, Status: bus.TurnCompleted, SavedUntil: saved})
			if got := ask(r, func(v *projections.View) []projections.Unsaved { return v.Unsaved("worker") }); len(got) != want {
				t.Fatalf("after %s, want %d in doubt: %+v", id, want, got)
			}
		}
		earlier := time.Now().Add(-time.Minute)
		turn("first", earlier, 1)
		turn("soon after", earlier, 2)
		earlier = time.Now()
		time.Sleep(time.Second)
		turn("doubtful", time.Time{}, 3)
		turn("sure", earlier, 2)
		do(r, resetAgent, bus.Target{Name: "worker"})
		turn("after a reset", earlier, 1)
	})
}
