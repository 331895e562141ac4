package tools

import (
	"testing"
	"time"
)

func TestAnAskEndsBeforeItsHarnessGivesUp(t *testing.T) {
	for asked, want := range map[float64]time.Duration{0: 45 * time.Second, -1: 45 * time.Second, 0.5: time.Second / 2, 1e30: 50 * time.Second} {
		if got := (askInput{TimeoutSeconds: asked}).wait(); got != want {
			t.Errorf("timeout_seconds %g waits %s, want %s", asked, got, want)
		}
	}
}
