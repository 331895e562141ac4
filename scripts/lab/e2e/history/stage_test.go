// Package history reads a night's run in the morning: log, usage, wait and notify_command, on the real harnesses.
package history

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

type stage struct{ *world.World }

func newStage(t *testing.T, harnesses ...string) stage {
	t.Parallel()
	return stage{world.ForTest(t, harnesses...)}
}

func (s stage) log(t *testing.T, args ...string) (entries []bus.Entry) {
	t.Helper()
	return decodeEntries(t, s.Must(t, append([]string{"log", "--json"}, args...)...))
}

func decodeEntries(t *testing.T, lines string) (entries []bus.Entry) {
	t.Helper()
	for line := range strings.Lines(lines) {
		var e bus.Entry
		must.Pass(t, json.Unmarshal([]byte(line), &e))
		entries = append(entries, e)
	}
	return entries
}

// wantInOrder wants entries that begin so, each as "AGENT KIND STATUS TEXT" less what it lacks, with any others between them.
func wantInOrder(t *testing.T, entries []bus.Entry, starts ...string) {
	t.Helper()
	var lines []string
	for _, e := range entries {
		lines = append(lines, strings.Join(strings.Fields(strings.Join([]string{e.Agent, string(e.Kind), e.Status, e.Text}, " ")), " "))
	}
	rest := lines
	for _, start := range starts {
		i := slices.IndexFunc(rest, func(line string) bool { return strings.HasPrefix(line, start) })
		if i < 0 {
			t.Fatalf("%q is missing, or too early, in:\n%s", start, strings.Join(lines, "\n"))
		}
		rest = rest[i+1:]
	}
}

func (s stage) usage(t *testing.T, args ...string) []bus.Usage {
	t.Helper()
	return world.MustJSON[[]bus.Usage](t, s.World, append([]string{"usage"}, args...)...)
}

// fallsShort runs supercode, which must exit with 4 and say those words.
func (s stage) fallsShort(t *testing.T, words string, args ...string) {
	t.Helper()
	if result := s.Run(args...); result.Code != 4 || !strings.Contains(result.Stderr, words) {
		t.Fatalf("it did not end with 4 and %q: %s", words, result)
	}
}
