package embedded

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"supercode/bus"
)

func TestTheCurtainWaitsAtEverySubjectHoweverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var passed strings.Builder
		waited := false
		c := &curtain{to: &passed, synced: func() { waited = true }}
		for _, piece := range rapid.SliceOf(rapid.SampledFrom([]string{"l", "o", "g", ".", "lo", "og", "g.", "og.", "MSG log", "log.mail", "PONG"})).Draw(t, "writes") {
			before := passed.String()
			waited = false
			if _, err := c.Write([]byte(piece)); err != nil || passed.String() != before+piece {
				t.Fatalf("%q passed after %q: %v", passed.String(), before, err)
			}
			if want := strings.Count(before+piece, bus.LogPrefix) > strings.Count(before, bus.LogPrefix); waited != want {
				t.Fatalf("at %q after %q, it waited: %t", piece, before, waited)
			}
		}
	})
}
