package faults

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// answers gives what the reading commands print, and what they say meanwhile. Each must succeed at its first run.
func answers(t *testing.T, w *world.World, id string) (stdout, stderr string) {
	t.Helper()
	for _, command := range []string{"who --all", "message inbox --as reviewer --all --peek --limit 10000", "message show " + id, "message thread " + id, "status"} {
		result := w.Run(strings.Fields(command + " --json")...)
		must.Pass(t, result.Err())
		stdout, stderr = stdout+result.Stdout, stderr+result.Stderr
	}
	return stdout, stderr
}

// A change is applied to each file that a pattern matches.
type change func(path string) error

func edit(change func([]byte) []byte) change {
	return func(path string) error {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(path, change(data), 0o600)
	}
}

// flip changes a byte in each kibibyte of a stretch of a file, given in hundredths.
func flip(from, to int) change {
	return edit(func(data []byte) []byte {
		for i := (len(data) - 1) * from / 100; i <= (len(data)-1)*to/100; i += 1 << 10 {
			data[i] ^= 0x55
		}
		return data
	})
}

var (
	halve  = edit(func(data []byte) []byte { return data[:len(data)/2] })
	garble = edit(func(data []byte) []byte { return bytes.Repeat([]byte{0xa7}, len(data)) })
)

func spoil(t *testing.T, pattern string, how change) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("there is no %s", pattern)
	}
	for _, path := range paths {
		must.Pass(t, how(path))
	}
}

func TestDamagedProjectionsAreRebuiltByThemselves(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	w.Must(t, "agent", "create", "reviewer")
	id := sendAtOnce(t, dial(t, w), 1000, 200)[0]
	w.Must(t, "message", "reply", id, "--as", "reviewer", "thanks")
	w.Must(t, "message", "inbox", "--as", "reviewer", "--limit", "5")
	want, _ := answers(t, w, id)

	for _, c := range []struct {
		name, files string
		how         change
		running     bool
	}{
		{name: "deleted", how: os.RemoveAll},
		{name: "no manifest", files: "MANIFEST-*", how: os.Remove},
		{name: "a garbled manifest", files: "MANIFEST-*", how: garble},
		{name: "no table", files: "*.sst", how: os.Remove},
		{name: "half a table", files: "*.sst", how: halve},
		{name: "a table's footer", files: "*.sst", how: flip(100, 100)},
		{name: "a table's middle", files: "*.sst", how: flip(30, 80)},
		{name: "a table under a running daemon", files: "*.sst", how: flip(30, 80), running: true},
	} {
		w.Must(t, "daemon", "stop")
		if c.running {
			w.Must(t, "who")
		}
		spoil(t, filepath.Join(w.State.Projections(), c.files), c.how)
		logged := len(w.DaemonLog())
		got, said := answers(t, w, id)
		if got != want {
			t.Fatalf("%s: the answers have changed", c.name)
		}
		// Damage that a read meets is mended by the running daemon, which may be done before a command asks how it goes.
		if log := w.DaemonLog()[logged:]; strings.Contains(log, "starting afresh") {
			said = log
		}
		if !strings.Contains(said, "rebuilding the projections: 1 of ") {
			t.Errorf("%s: no progress was shown, only %q", c.name, said)
		}
	}
}

func TestATurnOutlastsDamageToTheProjections(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t, "claude-code")
	answer := make(chan struct{})
	w.Model.Script(func(model.Request) model.Reply { return model.Reply{Text: "the answer", Hold: answer} })
	w.Must(t, "agent", "create", "reviewer")
	w.Must(t, "agent", "create", "worker", "--harness", "claude-code")
	id := sendAtOnce(t, dial(t, w), 300, 1000)[0]
	w.Must(t, "daemon", "restart")
	ask := w.Start("message", "ask", "worker", "the question")
	w.Told(t, "the question")

	spoil(t, w.State.Projections()+"/*.sst", flip(10, 90))
	answers(t, w, id)
	close(answer)
	if result := ask.Wait(); result.Code != 0 || !strings.Contains(result.Stdout, "the answer") || !strings.Contains(w.DaemonLog(), "starting afresh") {
		t.Error(result)
	}
}
