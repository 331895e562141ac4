package main

import (
	"maps"
	"strings"
	"testing"
	"time"
)

// FuzzEnvFile checks that what a file gives can be written as a file that gives the same, however its lines end.
func FuzzEnvFile(f *testing.F) {
	f.Add("\ufeffexport A=b # note\r\nB='two\nlines'\n\n# comment\nC=\"q\\\"$x\"")
	f.Add("A=\"open")
	f.Fuzz(func(t *testing.T, text string) {
		first, second := map[string]string{}, map[string]string{}
		if parseEnv(text, first) != nil {
			return
		}
		var written strings.Builder
		for name, value := range first {
			written.WriteString(name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", "\r\n").Replace(value) + "\"\r\n")
		}
		if err := parseEnv(written.String(), second); err != nil || !maps.Equal(first, second) {
			t.Errorf("%q became %q: %v", first, second, err)
		}
	})
}

// FuzzPeriod checks that a period which is accepted ends after it begins, however it is spaced or cased.
func FuzzPeriod(f *testing.F) {
	f.Add("yesterday at 22:00", "6am")
	f.Add("1h 30m ago", "2027-01-04T09:00:00Z")
	now := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, from, to string) {
		since, until, err := period{from, to}.bounds(now)
		if err != nil || from == "" {
			return
		}
		if !until.IsZero() && !until.After(since) {
			t.Errorf("it runs from %s to %s", since, until)
		}
		if padded, _, err := (period{" " + from + "\r\n", to}).bounds(now); err != nil || !padded.Equal(since) {
			t.Errorf("%s became %s: %v", since, padded, err)
		}
	})
}
