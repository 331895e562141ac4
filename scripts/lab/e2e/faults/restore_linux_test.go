package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/embedded"
	"supercode/bus/sys/proc"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

type providerKey struct{ URL, Key string }

func TestRestoringTheBackupOfAHomeThatStillRuns(t *testing.T) {
	t.Parallel()
	source, w := world.ForTest(t), world.ForTest(t)
	must.Pass(t, source.State.Make())
	must.Pass(t, os.WriteFile(source.State.Path("config.toml"), []byte("[provider]\nharness = 'pi'\n"), 0o600))
	createTalker(t, source)
	ask := strings.TrimSpace(source.Must(t, "message", "ask", "talker", "stall", "--no-wait"))
	world.MustUntil(t, source, bus.ShowMessage, bus.Lookup{ID: ask}, func(r bus.Report) bool { return r.State == bus.Delivered })
	harness := must.Have(proc.Find(world.MustJSON[[]bus.Peer](t, source, "agent", "list")[0].PID))
	backup := source.Dir + "/backup"
	source.Must(t, "daemon", "backup", backup)

	// A bad backup costs nothing, not even the daemon.
	w.Must(t, "provider", "key", "create", "tenant")
	must.Pass(t, os.WriteFile(backup+".cut", must.Have(os.ReadFile(backup))[:500], 0o600))
	refused(t, w.Run("daemon", "restore", backup+".cut"), exitFailed, "cut short", "nothing was changed", "running again")
	w.Must(t, "daemon", "status")

	// The backup's settings take the place of these before they are read.
	must.Pass(t, os.WriteFile(w.State.Path("config.toml"), []byte("\x00"), 0o600))
	w.Must(t, "daemon", "restore", backup)
	// This stands for a daemon that died between its restore and its start.
	interrupted := world.ForTest(t)
	must.Pass(t, embedded.Restore(interrupted.State, backup))
	for _, restored := range []*world.World{w, interrupted} {
		refused(t, restored.Run("message", "wait", ask), exitFailed, "when the backup was made")
		if _, err := os.Stat(restored.State.Restored()); err == nil {
			t.Error("the next start would be taken for a restore too")
		}
	}
	if !proc.Alive(harness) {
		t.Error("the other home's harness was ended")
	}
	if keys := w.Must(t, "provider", "key", "list"); strings.Contains(keys, "tenant") {
		t.Errorf("a key that the backup never had is still there: %s", keys)
	}
}

func TestAHistoryWithAGapSaysSo(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	createTalker(t, w)
	for range 4 {
		w.Must(t, "message", "ask", "talker", "short")
	}
	key := world.MustJSON[providerKey](t, w, "provider", "key", "create", "tenant", "--agent", "talker")
	wantTruncated := func(want bool) {
		t.Helper()
		url := world.MustJSON[providerKey](t, w, "provider", "key", "create", "tenant").URL
		for _, limit := range []string{"null", "100"} {
			var reply struct{ Result struct{ Truncated *bool } }
			text := post(t, url, key.Key, fmt.Sprintf(`{"method": "agent.history", "params": {"agentId": "talker", "limit": %s}}`, limit))
			if json.Unmarshal(text, &reply) != nil || reply.Result.Truncated == nil || *reply.Result.Truncated != want {
				t.Errorf("with limit %s, want truncated to be %t: %s", limit, want, text)
			}
		}
	}
	wantTruncated(false)
	w.Must(t, "daemon", "stop", "--force")
	spoil(t, w.State.Log()+"/jetstream/*/streams/TURNS/msgs/*.blk", halve)
	w.Must(t, "message", "ask", "talker", "short")
	wantTruncated(true)
}

func TestADaemonThatLetsNobodyInCanBeReplaced(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	w.Must(t, "agent", "create", "reviewer")
	for _, how := range []change{os.Remove, garble} {
		spoil(t, w.State.Path("bus.password"), how)
		refused(t, w.Run("who"), exitFailed, "daemon restart --force")
		w.Must(t, "daemon", "restart", "--force")
		w.Must(t, "message", "send", "reviewer", "hello")
	}
}
