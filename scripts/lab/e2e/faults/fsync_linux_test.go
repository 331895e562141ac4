package faults

import (
	"os"
	"slices"
	"strings"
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
	// These fill the log's first file, so that another is begun.
	filling := sendAtOnce(t, c, 10, bus.MaxBody-100)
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
		if len(sockets) != 2 {
			t.Fatalf("the trace shows %s on %d sockets, want its acknowledgement and its event", id, len(sockets))
		}
		shared[d.synced[id]]++
		largest = max(largest, shared[d.synced[id]])
	}
	if t.Logf("the largest batch was of %d", largest); largest < 2 {
		t.Error("no append was a batch")
	}
	if !slices.ContainsFunc(filling, func(id string) bool { return d.synced[id].file != d.synced[ids[0]].file }) {
		t.Error("the log began no second file")
	}
	for i, id := range singles[1:] {
		var syncs []string
		for _, call := range calls {
			if call.syncs() && call.began > d.synced[singles[i]].began && call.began <= d.synced[id].began {
				syncs = append(syncs, call.text)
			}
		}
		if len(syncs) != 1 {
			t.Errorf("a single send cost %d fsyncs:\n%s", len(syncs), strings.Join(syncs, "\n"))
		}
	}
}
