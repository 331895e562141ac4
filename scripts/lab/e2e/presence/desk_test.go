// Package presence proves, on the real terminal UIs, how sessions that the daemon does not host are found and reached.
package presence

import (
	"slices"
	"testing"
	"time"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// desk is a world with somebody's own sessions in it.
type desk struct{ *world.World }

func newDesk(t *testing.T, harnesses ...string) *desk {
	return &desk{world.ForTest(t, harnesses...)}
}

// stall gives a word at which the model stops in the middle of its text, until it is let go.
func (d *desk) stall(text string) (word string, letGo func()) {
	pause := make(chan struct{})
	return d.Model.Cue(model.Reply{Text: text, Pause: pause}), func() { close(pause) }
}

// goes does something that ends a session, which must then be gone in time.
func (d *desk) goes(t *testing.T, name string, end func() error) {
	t.Helper()
	if err := end(); err != nil {
		t.Fatal(err)
	}
	ended := time.Now()
	if d.Becomes(t, name, bus.SessionGone); time.Since(ended) > 2*time.Second {
		t.Errorf("%s was gone only after %s", name, time.Since(ended))
	}
}

// who checks the names that `who` lists besides the owner's, and gives their rows.
func (d *desk) who(t *testing.T, want ...string) []bus.Peer {
	t.Helper()
	peers := slices.DeleteFunc(world.MustJSON[[]bus.Peer](t, d.World, "who"), func(p bus.Peer) bool { return p.Owner })
	if !slices.EqualFunc(peers, want, func(p bus.Peer, name string) bool { return p.Name == name }) {
		t.Fatalf("who lists %+v, want %q", peers, want)
	}
	return peers
}

// message runs `message VERB`, which must exit with that status.
func (d *desk) message(t *testing.T, status int, args ...string) bus.Progress {
	t.Helper()
	result := d.Run(slices.Concat([]string{"message"}, args, []string{"--json"})...)
	if result.Code != status {
		t.Fatalf("want exit status %d: %s", status, result)
	}
	return must.Get(world.Decode[bus.Progress](result))(t)
}

// once checks, by one more turn, that the session's conversation holds each word once.
func (d *desk) once(t *testing.T, name string, words ...string) {
	t.Helper()
	probe := model.Token()
	d.message(t, 0, "ask", name, probe)
	conversation := d.Told(t, probe)
	for _, word := range words {
		if n := conversation.Count(word); n != 1 {
			t.Errorf("%s is in the conversation %d times", word, n)
		}
	}
}
