package faults

import (
	"math/rand/v2"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/powerloss"
	"supercode/scripts/lab/world"
)

func TestTheDaemonStartsUnaidedAfterAPowerLoss(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	w.Must(t, "agent", "create", "reviewer")
	random, sent := rand.New(rand.NewPCG(1, 2)), 0
	for round := range 10 {
		sent += len(sendAtOnce(t, dial(t, w), []int{1, 5, 60}[round%3], 500))
		must.Pass(t, w.KillDaemon())
		must.Pass(t, powerloss.Imitate(w.State, random))
		if got := world.MustJSON[[]bus.Message](t, w, "message", "inbox", "--as", "reviewer", "--peek", "--limit", "1000"); len(got) != sent {
			t.Fatalf("after power loss %d, %d of %d messages are left", round, len(got), sent)
		}
	}
}
