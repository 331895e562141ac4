package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// release is a home and its backup as the first release left them: the sample, and then a
// mailbox with a keyed message, an open ask and unread mail, and a consumer of another process's.
const (
	release       = "testdata/release"
	releaseKeyed  = "m-476bceb425fa58887f3bb9b1"
	releaseAsk    = "m-bf0ed3d8021acfa091ff9d13"
	releaseUnread = "m-5ad6362d689f39fbddd8ce4f"
)

func releaseWorld(t *testing.T) *world.World {
	w := world.ForTest(t)
	must.Pass(t, w.State.Make())
	must.Pass(t, os.CopyFS(string(w.State), os.DirFS(release+"/home")))
	return w
}

func stockLog(t *testing.T, w *world.World) jetstream.Stream {
	log, conn, err := w.EventLog(world.Context(t))
	t.Cleanup(conn.Close)
	must.Pass(t, err)
	return log
}

func wantReleaseMail(t *testing.T, w *world.World) {
	t.Helper()
	if again := world.MustJSON[bus.Progress](t, w, "message", "send", "clerk", "sent with a key", "--key", "once"); again.ID != releaseKeyed {
		t.Errorf("the key gives %s", again.ID)
	}
	if unread := world.MustJSON[[]bus.Message](t, w, "message", "inbox", "--as", "clerk"); len(unread) != 1 || unread[0].ID != releaseUnread {
		t.Errorf("the unread mail is %+v", unread)
	}
	w.Must(t, "message", "reply", releaseAsk, "answered at last", "--as", "clerk")
	if answer := w.Must(t, "message", "wait", releaseAsk); !strings.Contains(answer, "answered at last") {
		t.Errorf("the open ask got %q", answer)
	}
	if event := must.Have(stockLog(t, w).GetMsg(world.Context(t), 79)); !strings.Contains(string(event.Data), releaseUnread) {
		t.Errorf("event 79 is %s", event.Data)
	}
}

func wantReleaseHome(t *testing.T, w *world.World) {
	t.Helper()
	info := must.Have(stockLog(t, w).Consumer(world.Context(t), "audit")).CachedInfo()
	if got := fmt.Sprint(info.AckFloor.Stream, info.Delivered.Stream, info.NumAckPending, info.NumPending); got != "9 18 1 9" {
		t.Errorf("the consumer's floor, position, unacknowledged and pending are %s", got)
	}
	wantReleaseMail(t, w)
}

func TestTheFirstReleasesHomeAndBackupOpenWhole(t *testing.T) {
	t.Parallel()
	wantReleaseHome(t, releaseWorld(t))
	restored := world.ForTest(t)
	restored.Must(t, "daemon", "restore", must.Have(filepath.Abs(release+"/backup")))
	wantReleaseMail(t, restored)
}

// killAt runs a daemon, and kills it as it first makes that system call on that path of its home.
func killAt(t *testing.T, w *world.World, call, path string) *world.Running {
	return w.Background(w.Command(t.Context(), "strace", "-f", "-o", os.DevNull, "-P", w.State.Path(path),
		"-e", "trace="+call, "-e", "inject="+call+":signal=KILL", must.Have(world.Binaries())+"/supercoded"))
}

func TestAnUpgradeSurvivesAKillAtEachStep(t *testing.T) {
	t.Parallel()
	const copied, rename = "log/rewriting/log/jetstream/DAEMON/streams/EVENTS", "/^rename"
	for _, step := range []struct {
		name, call, path string
		format           int // that an older release must find
	}{
		{"making the copy", "openat", copied + "/meta.sum.tmp", 1},
		{"syncing the copy", "fsync", "log/rewriting/log", 1},
		{"raising the format", rename, "log.json", 1},
		{"retiring the original", rename, "log/rewriting/EVENTS", 2},
		{"moving the copy in", rename, copied, 2},
		{"removing the original", "unlinkat", "log/rewriting/EVENTS/msgs", 2},
	} {
		t.Run(step.name, func(t *testing.T) {
			w := releaseWorld(t)
			daemon := killAt(t, w, step.call, step.path)
			if daemon.Stderr.Await(world.Context(t), "msg=started") == nil {
				t.Fatal("the daemon was not killed")
			}
			daemon.Wait()
			must.Have(os.Stat(w.State.Path("log/rewriting")))
			if record := string(must.Have(os.ReadFile(w.State.Path("log.json")))); !strings.Contains(record, fmt.Sprint(`"format":`, step.format)) {
				t.Errorf("the record is %s", record)
			}
			wantReleaseHome(t, w)
		})
	}
}
