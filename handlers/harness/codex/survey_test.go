package codex

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/bus/sys/filewatch"
	"supercode/handlers/harness"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

// desk is a home with its shared app-server, and a survey of it.
type desk struct {
	*world.World
	survey  harness.Survey
	files   filewatch.Watcher
	changed chan struct{}
}

func newDesk(t *testing.T, w *world.World) *desk {
	d := &desk{World: w, changed: make(chan struct{}, 1)}
	terminal.CodexServerForTest(t, w)
	d.resurvey(t)
	t.Cleanup(d.files.Close)
	return d
}

// resurvey starts afresh, as a new daemon does.
func (d *desk) resurvey(t *testing.T) {
	d.survey = Harness{}.Survey(d.Env[homeVariable], func() { service.Signal(d.changed) })
	t.Cleanup(d.survey.Close)
}

// await looks at each cue, until the sessions are as wanted.
func (d *desk) await(t *testing.T, wanted func([]harness.Sighting) bool) []harness.Sighting {
	t.Helper()
	for ctx := world.Context(t); ; {
		must.Have(0, d.files.Watch(d.changed, d.survey.Paths()...))
		found := must.Get(d.survey.Sessions(ctx))(t)
		if wanted(found) {
			return found
		}
		if !service.Sleep(ctx, d.changed, 0) {
			t.Fatalf("the sessions are still %+v", found)
		}
	}
}

// awaitOne gives the first session that is as wanted.
func (d *desk) awaitOne(t *testing.T, wanted func(harness.Sighting) bool) harness.Sighting {
	t.Helper()
	found := d.await(t, func(found []harness.Sighting) bool { return slices.ContainsFunc(found, wanted) })
	return found[slices.IndexFunc(found, wanted)]
}

// open starts a terminal, and gives its session.
func (d *desk) open(t *testing.T, args ...string) (*terminal.Terminal, harness.Sighting) {
	t.Helper()
	before := ids(d.await(t, func([]harness.Sighting) bool { return true }))
	term := terminal.CodexForTest(t, d.World, terminal.Options{}, args...)
	return term, d.awaitOne(t, func(s harness.Sighting) bool { return !slices.Contains(before, s.ID) })
}

func ids(found []harness.Sighting) (ids []string) {
	for _, session := range found {
		ids = append(ids, session.ID)
	}
	return slices.Sorted(slices.Values(ids))
}

func (d *desk) deliver(t *testing.T, to harness.Sighting, text string) (bus.Outcome, error) {
	return d.survey.(harness.Injector).Deliver(world.Context(t), to.Session, harness.Input{ID: "id-" + text, Text: text})
}

// awaitTurns waits until so many of a session's turns have ended, and gives its events.
func (d *desk) awaitTurns(t *testing.T, of harness.Sighting, count int) (events []harness.Event) {
	t.Helper()
	must.Pass(t, filewatch.Until(world.Context(t), of.Transcript, func() (bool, error) {
		events = historyFrom(of.Transcript, 0)
		return strings.Count(story(events), "ended") >= count, nil
	}))
	d.awaitOne(t, func(s harness.Sighting) bool { return s.ID == of.ID && s.State == bus.SessionIdle })
	return events
}

func TestMailRunsOnlyInAThreadThatATerminalShows(t *testing.T) {
	d := newDesk(t, world.ForTest(t, Name))
	first, left := d.open(t)
	second, other := d.open(t)
	must.Get(d.deliver(t, other, "hello"))(t)
	d.awaitTurns(t, other, 1)

	first.MustSubmit(t, "/new")
	fresh := d.awaitOne(t, func(s harness.Sighting) bool { return s.ID != left.ID && s.ID != other.ID })
	for _, look := range []string{"running", "new"} {
		found := d.await(t, func([]harness.Sighting) bool { return true })
		if !slices.Equal(ids(found), ids([]harness.Sighting{fresh, other})) || fresh.Replaces != left.ID || fresh.Process != left.Process {
			t.Errorf("after /new in %s, a %s survey finds %+v", left.ID, look, found)
		}
		if _, err := d.deliver(t, left, "unseen"); !errors.Is(err, harness.ErrNoSession) {
			t.Errorf("a %s survey gives %v for the thread that was left", look, err)
		}
		d.resurvey(t)
	}

	// Nothing tells which terminal has joined the thread of another.
	d.await(t, func(found []harness.Sighting) bool { return len(found) == 2 })
	first.MustSubmit(t, "/resume "+other.ID)
	d.awaitOne(t, func(s harness.Sighting) bool { return s.ID == fresh.ID && s.Door == bus.InboxDoor && s.Reason != "" })
	if _, err := d.deliver(t, fresh, "unseen"); !errors.Is(err, harness.ErrNoSession) {
		t.Errorf("got %v for a thread that may have been left", err)
	}
	must.Get(d.deliver(t, other, "for-both"))(t)
	first.MustShow(t, "for-both")
	second.MustShow(t, "for-both")
}

func TestATerminalThatShowsMailToNoModelIsBusy(t *testing.T) {
	l := newLab(t)
	l.refuseByHook(t)
	d := newDesk(t, l.world)
	term, session := d.open(t)
	must.Get(d.deliver(t, session, "forbidden"))(t)
	if events := d.awaitTurns(t, session, 1); story(events) != "began blocked ended" || events[1].Input != "id-forbidden" {
		t.Errorf("a hook's refusal gives %+v", events)
	}

	hold, gate := make(chan struct{}), hosted.NewGate(t, d.World)
	d.Model.Script(func(r model.Request) model.Reply {
		if r.Compaction {
			return model.Reply{Hold: hold}
		}
		return model.Reply{}
	})
	for i, c := range []struct {
		key, typed string
		release    func()
	}{
		{"!", gate.Command, func() { gate.Release(t) }},
		{"/", "compact", func() { close(hold) }},
	} {
		must.Pass(t, term.Type(c.key))
		term.MustSubmit(t, c.typed)
		d.awaitOne(t, func(s harness.Sighting) bool { return s.State.InTurn() })
		word := model.Token()
		if _, err := d.deliver(t, session, word); !errors.Is(err, harness.ErrBusy) {
			t.Fatalf("during %s, got %v", c.typed, err)
		}
		c.release()
		d.awaitTurns(t, session, 2*i+2)
		must.Get(d.deliver(t, session, word))(t)
		if told := must.Get(d.Model.Wait(world.Context(t), model.Told(word)))(t); told.Count(word) != 1 {
			t.Errorf("after %s, the model has the mail %d times", c.typed, told.Count(word))
		}
		d.awaitTurns(t, session, 2*i+3)
	}
}

func TestMailJoinsATurnThatHasOnlyJustBegun(t *testing.T) {
	d := newDesk(t, world.ForTest(t, Name))
	_, session := d.open(t)
	hold := make(chan struct{})
	d.Model.Script(model.When("first", model.Reply{Hold: hold}))
	must.Get(d.deliver(t, session, "first"))(t)
	if outcome, err := d.deliver(t, session, "second"); err != nil {
		t.Fatalf("got %q, %v", outcome, err)
	}
	close(hold)
	must.Get(d.Model.Wait(world.Context(t), model.Told("second")))(t)
}

func TestATerminalOffTheSharedServerIsListedWithTheReason(t *testing.T) {
	d := newDesk(t, world.ForTest(t, Name))
	must.Have(0, os.WriteFile(d.Env[homeVariable]+"/quick.config.toml", nil, 0o600))
	for _, args := range [][]string{{"--no-daemon"}, {"-p", "quick"}, {"-c", "hide_agent_reasoning=true"}} {
		if _, session := d.open(t, args...); session.Door != bus.InboxDoor || session.Cwd != d.Workspace || !strings.Contains(session.Reason, "with "+args[0]+";") {
			t.Errorf("with %q it is listed as %+v", args, session)
		}
	}
}
