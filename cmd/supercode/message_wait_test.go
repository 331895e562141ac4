package main

import (
	"testing"
	"time"
)

func TestTheDefaultWaitSuitsTheCaller(t *testing.T) {
	for harness, want := range map[string]time.Duration{
		"": 10 * time.Minute, "codex": 8 * time.Second,
		"claude-code": 45 * time.Second, "pi": 45 * time.Second, "opencode": 45 * time.Second, "gemini": 45 * time.Second, "unknown": 45 * time.Second,
	} {
		if got := defaultWait(harness); got != want {
			t.Errorf("a caller in %q waits %s, want %s", harness, got, want)
		}
	}
}

// A time with a monotonic reading is compared by that, which stands still while the machine sleeps.
func TestADeadlineIgnoresTheWallClock(t *testing.T) {
	var given timeout
	if err := given.Set("1h"); err != nil {
		t.Fatal(err)
	}
	for _, wait := range []timeout{{}, given} {
		if deadline := wait.deadline(time.Minute); deadline.String() == deadline.Round(0).String() {
			t.Errorf("%s has no monotonic reading", deadline)
		}
	}
}
