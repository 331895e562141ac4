package frontend_test

import (
	"bufio"
	"fmt"
	"strings"
	"testing"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/harness/remote"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestStreamsOutlastTheDaemon(t *testing.T) {
	s := newStage(t, `idle_timeout = "2s"`)
	c := s.client(t, "editor")
	first := watch(t, c, nil)
	call(t, c, protocol.Submit, say("hello"))
	first.until(t, protocol.TurnSucceeded)
	cursor := first.last

	stalled := s.raw(t, "/frontend/events", "")
	defer stalled.Body.Close()
	var tapped []uint64
	conn := s.join(t, remote.Options{Observe: true, Tap: func(event protocol.Event) { tapped = append(tapped, event.Sequence) }})
	first.Close()
	call(t, c, protocol.Submit, say("do:flood"))
	s.Must(t, "daemon", "stop")
	s.Must(t, "daemon", "start")
	c.Close()

	resumed := watch(t, c, &cursor)
	deltas := 0
	for _, event := range resumed.until(t, protocol.RuntimeStopped) {
		if event.Kind == protocol.TextDelta {
			deltas += strings.Count(*event.Payload.Text, "\n")
		}
	}
	if deltas != floodDeltas {
		t.Errorf("%d of %d deltas came after the restart", deltas, floodDeltas)
	}
	response := s.raw(t, "/frontend/events?after_sequence=0", "", "Last-Event-ID", fmt.Sprint(cursor))
	defer response.Body.Close()
	lines := bufio.NewReader(response.Body)
	for next := cursor + 1; next <= resumed.last; next++ {
		frame := must.Get(lines.ReadString('\n'))(t) + must.Get(lines.ReadString('\n'))(t) + must.Get(lines.ReadString('\n'))(t)
		if want := fmt.Sprintf("id: %d\ndata: {\"sequence\":%[1]d,\"kind\":", next); !strings.HasPrefix(frame, want) || !strings.HasSuffix(frame, "}\n\n") {
			t.Fatalf("got the frame %q, want %q", frame, want)
		}
	}
	if again := world.MustJSON[bus.Endpoint](t, s.World, "agent", "endpoint", "reviewer"); again != s.receipt {
		t.Fatalf("the receipt went from %+v to %+v", s.receipt, again)
	}

	await(t, conn, bus.RuntimeEnded)

	// A crash in mid-turn, which takes the keeper too.
	call(t, c, protocol.SendInput, say("do:pause"))
	turn := resumed.next(t, protocol.TextDelta).TurnID
	call(t, c, protocol.Attach, protocol.AttachParams{}) // which waits until the output is in the stream
	must.Pass(t, s.KillAll())
	s.Model.Script(nil)
	s.Must(t, "who")
	c.Close()
	after, err := c.Events(world.Context(t), &resumed.last)
	must.Pass(t, err)
	defer after.Close()
	carried := &watcher{Stream: after, last: resumed.last}
	carried.until(t, protocol.RuntimeStopped)
	if started := carried.next(t, protocol.TurnStarted); started.TurnID != turn {
		t.Errorf("turn %s was resumed as %s", turn, started.TurnID)
	}
	carried.until(t, protocol.TurnSucceeded)

	// The adapter came through both by itself.
	if end := await(t, conn, bus.TurnEnded).End; end.ID != turn || end.Status != bus.TurnCompleted {
		t.Errorf("the adapter saw %+v", end)
	}
	must.Pass(t, conn.Close())
	for i, sequence := range tapped {
		if sequence != cursor+1+uint64(i) {
			t.Fatalf("the adapter's event %d after %d is %d", i, cursor, sequence)
		}
	}

	// An agent that was started later goes idle first, since nobody watches it.
	s.Must(t, "agent", "create", "worker", "--harness", "claude-code")
	s.Must(t, "agent", "start", "worker")
	stopped := func(name string) {
		must.Get(world.Until(world.Context(t), s.World, bus.FindPeer, bus.Target{Name: name}, func(p bus.Peer) bool { return p.State == bus.SessionStopped }))(t)
	}
	stopped("worker")
	if snapshot := call(t, c, protocol.Attach, protocol.AttachParams{Limit: new(0)}); snapshot.SnapshotCursor != carried.last {
		t.Error("a runtime was stopped while its stream was open")
	}
	after.Close()
	stopped("reviewer")
}
