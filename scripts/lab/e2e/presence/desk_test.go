// Package presence proves, on the real terminal UIs, how sessions that the daemon does not host are found and reached.
package presence

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// desk is a world whose model gives a prepared reply to each word that has one.
type desk struct {
	*world.World
	replies sync.Map
}

func newDesk(t *testing.T, harnesses ...string) *desk {
	d := &desk{World: world.ForTest(t, harnesses...)}
	d.Model.Script(func(r model.Request) (reply model.Reply) {
		for word, prepared := range d.replies.Range {
			if model.Told(word.(string))(r) {
				return prepared.(model.Reply)
			}
		}
		return reply
	})
	return d
}

// word gives a new word, to which the model gives that reply.
func (d *desk) word(reply model.Reply) string {
	word := model.Token()
	d.replies.Store(word, reply)
	return word
}

// stall gives a word at which the model stops in the middle of its text, until it is let go.
func (d *desk) stall(text string) (word string, letGo func()) {
	pause := make(chan struct{})
	return d.word(model.Reply{Text: text, Pause: pause}), func() { close(pause) }
}

func (d *desk) heard(t *testing.T, word string) model.Request {
	t.Helper()
	request, err := d.Model.Wait(world.Context(t), model.Told(word))
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func (d *desk) unheard(t *testing.T, word string) {
	t.Helper()
	if slices.ContainsFunc(d.Model.Requests(), func(r model.Request) bool { return r.Has(word) }) {
		t.Fatalf("the model was told %s", word)
	}
}

// peer waits until the name is known and its row is good.
func (d *desk) peer(t *testing.T, name string, good func(bus.Peer) bool) bus.Peer {
	t.Helper()
	return must.Get(world.Until(world.Context(t), d.World, bus.FindPeer, bus.Target{Name: name}, good))(t)
}

func (d *desk) is(t *testing.T, name string, state bus.Activity) bus.Peer {
	t.Helper()
	return d.peer(t, name, func(p bus.Peer) bool { return p.State == state })
}

// goes does something that ends a session, which must then be gone in time.
func (d *desk) goes(t *testing.T, name string, end func() error) {
	t.Helper()
	if err := end(); err != nil {
		t.Fatal(err)
	}
	ended := time.Now()
	if d.is(t, name, bus.Departed); time.Since(ended) > 2*time.Second {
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

// question asks without waiting, and gives the id.
func (d *desk) question(t *testing.T, to, text string) string {
	t.Helper()
	return must.Get(world.Decode[bus.Progress](d.Run("message", "ask", to, text, "--no-wait", "--json")))(t).ID
}

// reaches waits for a message to be in that state.
func (d *desk) reaches(t *testing.T, id string, state bus.State) bus.Report {
	t.Helper()
	return must.Get(world.Until(world.Context(t), d.World, bus.ShowMessage, bus.Lookup{ID: id}, func(r bus.Report) bool { return r.State == state }))(t)
}

// once checks, by one more turn, that the session's conversation holds each word once.
func (d *desk) once(t *testing.T, name string, words ...string) {
	t.Helper()
	probe := model.Token()
	d.message(t, 0, "ask", name, probe)
	conversation := d.heard(t, probe)
	for _, word := range words {
		if n := conversation.Count(word); n != 1 {
			t.Errorf("%s is in the conversation %d times", word, n)
		}
	}
}

func contains(t *testing.T, what, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%s is %q, which lacks %q", what, text, part)
	}
}

// step runs one part of a story, which the later parts build on.
func step(t *testing.T, name string, part func(t *testing.T)) {
	t.Helper()
	if !t.Run(name, part) {
		t.FailNow()
	}
}
