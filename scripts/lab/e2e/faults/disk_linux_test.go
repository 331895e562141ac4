package faults

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/linked"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

const (
	diskSize = 100 << 20
)

// smallDisk puts the world's state on a disk of its own, and gives a function that fills it until that much is free.
func smallDisk(t *testing.T, w *world.World) (leave func(free int64)) {
	must.Pass(t, os.Mkdir(string(w.State), 0o700))
	must.Pass(t, syscall.Mount("tmpfs", string(w.State), "tmpfs", 0, fmt.Sprint("mode=0700,size=", diskSize)))
	ballast, err := os.Create(w.State.Path("ballast"))
	must.Pass(t, err)
	t.Cleanup(func() {
		if err := w.StopDaemon(); err != nil || t.Failed() {
			t.Errorf("%v\n%s", err, w.DaemonLog())
		}
		must.Pass(t, errors.Join(ballast.Close(), syscall.Unmount(string(w.State), syscall.MNT_DETACH)))
	})
	return func(free int64) {
		var disk syscall.Statfs_t
		info, err := ballast.Stat()
		must.Pass(t, errors.Join(err, syscall.Statfs(string(w.State), &disk)))
		size := max(0, info.Size()+int64(disk.Bavail)*disk.Bsize-free)
		must.Pass(t, ballast.Truncate(min(size, info.Size())))
		if _, err := ballast.WriteAt(make([]byte, max(0, size-info.Size())), info.Size()); !errors.Is(err, syscall.ENOSPC) {
			must.Pass(t, err)
		}
	}
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	if !world.InOwnNamespace(t) {
		return
	}
	w := world.ForTest(t, "claude-code")
	leave := smallDisk(t, w)
	first, second := make(chan struct{}), make(chan struct{})
	w.Model.Script(func(r model.Request) model.Reply {
		if r.Has("second question") {
			return model.Reply{Text: "the answer", Hold: second}
		}
		return model.Reply{Text: "the answer", Hold: first}
	})
	// A link that is up is something that each start has to record.
	hub, err := linked.Name(w, "hub", "")
	must.Pass(t, err)
	leaf, err := linked.Name(world.ForTest(t), "leaf", "")
	must.Pass(t, err)
	defer linked.Unwire(leaf)
	must.Pass(t, linked.Link(world.Context(t), hub, leaf))
	w.Must(t, "agent", "create", "reviewer")
	w.Must(t, "agent", "create", "worker", "--harness", "claude-code")
	askAndWaitForTurn := func(question string) string {
		id := strings.TrimSpace(w.Must(t, "message", "ask", "worker", question, "--no-wait"))
		w.Told(t, question)
		return id
	}
	wantSendsRefusedAndReadsServed := func() {
		t.Helper()
		refused(t, w.Run("message", "send", "reviewer", "refused"), exitFailed, "nothing was stored", "nearly full")
		w.Must(t, "who")
		w.Must(t, "status")
		if all := w.Must(t, "message", "inbox", "--as", "reviewer", "--all", "--peek"); !strings.Contains(all, "kept") || strings.Contains(all, "refused") {
			t.Fatalf("the inbox shows %s", all)
		}
	}
	wantAnswer := func(ask string) {
		t.Helper()
		if got := w.Must(t, "message", "wait", ask); !strings.Contains(got, "the answer") {
			t.Fatalf("the answer is %q", got)
		}
	}
	w.Must(t, "message", "send", "reviewer", "kept")

	// Within the reserve, what was accepted still runs its course, across a crash too.
	ask := askAndWaitForTurn("first question")
	leave(diskSize / 12)
	wantSendsRefusedAndReadsServed()
	must.Pass(t, w.KillAll())
	wantSendsRefusedAndReadsServed()
	w.Must(t, "message", "inbox", "--as", "reviewer")
	close(first)
	wantAnswer(ask)

	// With next to nothing left, or nothing at all, it waits for room.
	leave(diskSize)
	ask = askAndWaitForTurn("second question")
	must.Pass(t, hub.Sees(world.Context(t), bus.Up, leaf))
	leave(0)
	wantSendsRefusedAndReadsServed()
	must.Pass(t, w.KillAll())
	leave(0)
	refused(t, w.Run("who"), exitFailed, "did not start", "nearly full")
	leave(2 << 20)
	wantSendsRefusedAndReadsServed()
	close(second)
	leave(diskSize)
	wantAnswer(ask)

	world.MustJSON[bus.Progress](t, w, "message", "send", "worker", "last", "--until", "delivered")
	last := w.Told(t, "\nlast\n")
	if last.Count("first question") != 1 || last.Count("second question") != 1 {
		t.Errorf("want each question once:\n%s", last.Of(model.User).Text())
	}
}
