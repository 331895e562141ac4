package world

import "time"

// Eventually waits for something of which no event tells.
func Eventually(t T, what string, holds func() bool) {
	t.Helper()
	for ctx := Context(t); !holds(); time.Sleep(10 * time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("it never came about that %s", what)
		}
	}
}
