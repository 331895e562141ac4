package world

import (
	"context"
	"flag"
	"os"
)

// T is the part of testing.TB that a world needs, so that programs do not link package testing.
type T interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
	Skip(args ...any)
}

// SkipIfShort leaves a test out of `go test -short`, which builds no program and runs no harness, tmux or strace.
// ForTest calls it, and the lab's other drivers need a world.
func SkipIfShort(t T) {
	t.Helper()
	if short := flag.Lookup("test.short"); short != nil && short.Value.String() == "true" {
		t.Skip("an end-to-end test")
	}
}

// ForTest is New for a test. The world is closed when the test ends, and a test
// that failed shows the daemon's log and leaves its directory behind, with the events in it.
func ForTest(t T, harnesses ...string) *World {
	t.Helper()
	SkipIfShort(t)
	// Built on first use, the programs would eat into the patience of whichever wait came first.
	if _, err := Binaries(); err != nil {
		t.Fatalf("%v", err)
	}
	w, err := New(harnesses...)
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the world is kept in %s; writing events.jsonl and requests.txt there gave: %v", w.Dir, w.writeRecords())
		}
		if err := w.halt(); err != nil {
			t.Errorf("%v", err)
		}
		if t.Failed() {
			log := w.DaemonLog()
			t.Logf("the end of daemon.log:\n%s", log[max(0, len(log)-16<<10):])
			return
		}
		if err := os.RemoveAll(w.Dir); err != nil {
			t.Errorf("something still writes to the world: %v", err)
		}
	})
	return w
}

// Context gives a context that ends after Patience, or with the test.
func Context(t T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Must runs supercode, fails the test unless it exits 0, and gives its stdout.
func (w *World) Must(t T, args ...string) string {
	t.Helper()
	result := w.Run(args...)
	if err := result.Err(); err != nil {
		t.Fatalf("%v", err)
	}
	return result.Stdout
}

// MustJSON is JSON that fails the test.
func MustJSON[V any](t T, w *World, args ...string) V {
	t.Helper()
	value, err := JSON[V](w, args...)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return value
}
