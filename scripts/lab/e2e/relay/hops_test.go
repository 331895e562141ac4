package relay

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

func TestTwoTerminalsThatAlwaysReplyStopUntilSomebodyTypes(t *testing.T) {
	t.Parallel()
	const limit = 4
	o := newOffice(t, "claude-code")
	if err := os.MkdirAll(string(o.State), 0o700); err != nil {
		t.Fatal(err)
	}
	writeSettings(t, o.State.Path("config.toml"), fmt.Sprintln("hop_limit =", limit))
	author := o.open(t, "author")
	o.open(t, "reviewer")
	o.Model.Script(func(r model.Request) model.Reply {
		switch fresh := r.Fresh(); {
		case !r.Side && fresh.Has("<mail "):
			return sendsBack(model.Token())(r)
		case !r.Side && fresh.Has("kick off"):
			return model.Reply{Shell: "supercode message send reviewer thanks"}
		}
		return model.Reply{}
	})
	for round := 1; round <= 2; round++ {
		author.MustSubmit(t, "kick off")
		isHeld := func(p bus.Problem) bool {
			return p.Kind == bus.HeldProblem && strings.Contains(p.Reason, "caused mail")
		}
		var held []string
		_, err := world.Until(world.Context(t), o.World, bus.ListProblems, bus.None{}, func(problems []bus.Problem) bool {
			held = nil
			for _, p := range problems {
				if isHeld(p) {
					held = append(held, p.ID)
				}
			}
			return len(held) == round
		})
		if err != nil {
			t.Fatalf("round %d was not stopped: %v", round, err)
		}
		thread := world.MustJSON[[]bus.Message](t, o.World, "message", "thread", held[round-1])
		if len(thread) <= limit || thread[limit].ID != held[round-1] {
			t.Fatalf("round %d went: %+v", round, thread)
		}
		for _, name := range []string{"author", "reviewer"} {
			o.Peer(t, name, func(p bus.Peer) bool { return p.State == bus.SessionIdle })
		}
	}
}
