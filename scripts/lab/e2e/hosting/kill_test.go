package hosting

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/scripts/lab/world"
)

// TestAcknowledgedMailSurvivesSIGKILL kills the daemon under load, several times over.
func TestAcknowledgedMailSurvivesSIGKILL(t *testing.T) {
	t.Parallel()
	const senders, kills, perRound = 24, 4, 250
	s := newStage(t)
	s.Must(t, "agent", "create", "sink")
	acknowledged := make([][]string, senders)
	for round := range kills {
		s.Must(t, "who")
		var load sync.WaitGroup
		var count atomic.Int64
		enough := make(chan struct{})
		for sender := range senders {
			c := s.dial(t)
			load.Go(func() {
				for n := 0; ; n++ {
					body := fmt.Sprintf("%d %d %d", sender, round, n)
					if _, err := client.Call(world.Context(t), c, bus.SendMessage, bus.Send{To: "sink", Body: body}); err != nil {
						return
					}
					acknowledged[sender] = append(acknowledged[sender], body)
					if count.Add(1) == perRound {
						close(enough)
					}
				}
			})
		}
		select {
		case <-enough:
		case <-world.Context(t).Done():
			t.Fatalf("only %d sends were acknowledged", count.Load())
		}
		if err := s.KillDaemon(); err != nil {
			t.Fatal(err)
		}
		load.Wait()
	}

	place := map[string]int{}
	for i, m := range world.MustJSON[[]bus.Message](t, s.World, "message", "inbox", "--as", "sink", "--limit", "100000") {
		if _, twice := place[m.Body]; twice {
			t.Errorf("%q is there twice", m.Body)
		}
		place[m.Body] = i + 1
	}
	for _, bodies := range acknowledged {
		if i := slices.IndexFunc(bodies, func(body string) bool { return place[body] == 0 }); i >= 0 {
			t.Errorf("%q was acknowledged and is lost", bodies[i])
		}
		if !slices.IsSortedFunc(bodies, func(a, b string) int { return place[a] - place[b] }) {
			t.Errorf("one sender's mail is out of order")
		}
	}
}
