package main

import (
	"maps"
	"strings"
	"testing"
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
