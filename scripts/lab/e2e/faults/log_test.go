package faults

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

const eventBlocks = "/jetstream/*/streams/EVENTS/msgs/*.blk"

// wantRefusedUntouched wants no command to get a daemon, and the log to stay as it is.
func wantRefusedUntouched(t *testing.T, w *world.World, phrases ...string) {
	t.Helper()
	before := contents(t, w.State.Log())
	refused(t, w.Run("message", "send", "reviewer", "into the void"), exitFailed, phrases...)
	refused(t, w.Run("daemon", "rebuild"), exitFailed, phrases...)
	if !maps.Equal(before, contents(t, w.State.Log())) {
		t.Error("the log was changed")
	}
}

func TestADamagedLogIsRefusedUntilTheOwnerChooses(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	w.Must(t, "agent", "create", "reviewer")
	id := sendAtOnce(t, dial(t, w), 1, 0)[0]
	w.Must(t, "message", "send", "reviewer", "the victim")
	victim := world.MustJSON[bus.Daemon](t, w, "daemon", "status").Events
	w.Must(t, "message", "send", "reviewer", "a bystander")
	want, _ := answers(t, w, id)
	w.Must(t, "daemon", "backup", "mail.backup")
	remedies := []string{"supercode daemon restore", "--accept-loss"}

	w.Must(t, "daemon", "stop")
	spoil(t, w.State.Log()+eventBlocks, edit(func(data []byte) []byte { return bytes.Replace(data, []byte("victim"), []byte("victor"), 1) }))
	wantRefusedUntouched(t, w, append(remedies, fmt.Sprintf("event %d is missing", victim))...)
	w.Must(t, "daemon", "rebuild", "--accept-loss")
	w.Must(t, "message", "send", "reviewer", "afterwards")
	w.Must(t, "daemon", "restart")
	if got, _ := answers(t, w, id); strings.Contains(got, "vict") || !strings.Contains(got, "a bystander") || !strings.Contains(got, "afterwards") {
		t.Errorf("after the loss: %s", got)
	}

	w.Must(t, "daemon", "stop")
	spoil(t, w.State.Log()+eventBlocks, halve)
	wantRefusedUntouched(t, w, append(remedies, "missing")...)
	must.Pass(t, os.RemoveAll(w.State.Log()))
	refused(t, w.Run("who"), exitFailed, append(remedies, "its files are gone")...)
	w.Must(t, "daemon", "restore", "mail.backup")
	if got, _ := answers(t, w, id); got != want {
		t.Errorf("the backup gives\n%s\nwant\n%s", got, want)
	}
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	w.Must(t, "agent", "create", "reviewer")
	w.Must(t, "daemon", "stop")
	spoil(t, w.State.Path("log.json"), edit(func(data []byte) []byte { return bytes.Replace(data, []byte(`"format":`), []byte(`"format":9`), 1) }))
	projections := contents(t, w.State.Projections())
	wantRefusedUntouched(t, w, "newer supercode", "nothing was changed")
	refused(t, w.Run("daemon", "rebuild", "--accept-loss"), exitFailed, "newer supercode")
	if !maps.Equal(projections, contents(t, w.State.Projections())) {
		t.Error("the projections were changed")
	}
}
