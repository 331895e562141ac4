package main

import "testing"

func TestRedact(t *testing.T) {
	t.Setenv("HOME", "/home/ann")
	t.Setenv("SOME_API_KEY", "hunter2hunter2")
	t.Setenv("other_token", "hunter2hunter2-longer")
	t.Setenv("SHORT_KEY", "1")
	for text, want := range map[string]string{
		"401 for hunter2hunter2-longer and hunter2hunter2": "401 for [redacted] and [redacted]",
		"Incorrect API key: sk-proj-ab****cdef.":           "Incorrect API key: [redacted]",
		"via http://ann:pw@proxy:80/v1":                    "via http://[redacted]@proxy:80/v1",
		"/home/ann/.codex has no task-runner-config":       "~/.codex has no task-runner-config",
	} {
		if got := redact(text); got != want {
			t.Errorf("%q became %q, not %q", text, got, want)
		}
	}
}
