package faults

import (
	"os"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"

	"supercode/bus"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// A kill leaves the page cache intact, so only a trace shows what a power loss would leave.
func TestNobodyHearsOfAMessageBeforeItsFsync(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	binaries, err := world.Binaries()
	must.Pass(t, err)
	tracePath := w.Dir + "/trace"
	strace := w.Background(w.Command(t.Context(), "strace", "-f", "-y", "--seccomp-bpf", "-s", "1000000", "-o", tracePath,
		"-e", "trace=openat,write,writev,pwrite64,pwritev,sendto,sendmsg,fsync,fdatasync,sync_file_range,syncfs,sync,msync", binaries+"/supercoded"))
	must.Pass(t, strace.Stderr.Await(world.Context(t), "msg=started"))
	w.Must(t, "agent", "create", "reviewer")
	listener := dial(t, w).Conn()
	events := make(chan *nats.Msg, 1000)
	_, err = listener.ChanSubscribe(bus.EventPrefix+"mail.>", events)
	must.Pass(t, err)
	must.Pass(t, listener.Flush())

	// This one consumes the log itself, which JetStream serves by itself.
	watch := w.Start("message", "watch", "reviewer", "--json")
	must.Pass(t, watch.Stderr.Await(world.Context(t), "\n"))

	var singles []string
	for range 10 {
		singles = append(singles, world.MustJSON[bus.Progress](t, w, "message", "send", "reviewer", "alone").ID)
	}
	c := dial(t, w)
	ids := slices.Concat(singles, sendAtOnce(t, c, 300, 100))
	for range ids {
		select {
		case <-events:
		case <-world.Context(t).Done():
			t.Fatal("an event did not come")
		}
	}
	listener.Close()
	for _, id := range ids {
		must.Pass(t, watch.Stdout.Await(world.Context(t), id))
	}
	must.Pass(t, watch.Cmd.Process.Kill())
	watch.Wait()
	// These fill the log's first file, so that another is begun.
	filling := slices.Concat(sendAtOnce(t, c, 10, bus.MaxBody-100), sendAtOnce(t, c, 200, 50<<10))
	w.Must(t, "daemon", "stop")
	must.Pass(t, strace.Wait().Err())

	trace, err := os.ReadFile(tracePath)
	must.Pass(t, err)
	calls := parseTrace(string(trace))
	d := audit(calls)
	if len(d.faults) > 0 {
		t.Fatalf("%d faults, such as: %s", len(d.faults), d.faults[0])
	}
	shared, largest := map[*traced]int{}, 0
	for _, id := range ids {
		sockets := map[string]bool{}
		for _, call := range d.told[id] {
			sockets[call.file] = true
		}
		if len(sockets) != 3 {
			t.Fatalf("the trace shows %s on %d sockets, want its acknowledgement, its event and its copy from the log", id, len(sockets))
		}
		shared[d.synced[id]]++
		largest = max(largest, shared[d.synced[id]])
	}
	if t.Logf("the largest batch was of %d", largest); largest < 16 {
		t.Error("no append was a batch")
	}
	if !slices.ContainsFunc(filling, func(id string) bool { return d.synced[id].file != d.synced[ids[0]].file }) {
		t.Error("the log began no second file")
	}
	// A send that comes alone costs one fsync in the whole process.
	first, last := d.synced[singles[0]].began, d.synced[singles[len(singles)-1]].began
	for _, call := range calls {
		if call.syncs() && call.began >= first && call.began <= last && shared[call] == 0 {
			t.Errorf("an fsync made no message durable: %s", call.text)
		}
	}
}
