package discovery

import (
	"testing"
	"testing/synctest"
	"time"

	"supercode/bus"
	"supercode/projections"
)

// Sleep moves the wall clock alone, so a sleeper finds the log's times far in the past.
func TestMailHandedBeforeASleepIsNotGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lastNight := time.Now().Add(-8 * time.Hour).UTC()
		f := &follower{session: bus.Session{State: bus.SessionIdle, Since: lastNight}, stirred: time.Now().Add(-time.Hour)}
		o := owing{handed: []projections.Mail{{Receipts: []bus.Receipt{{State: bus.Handed, At: lastNight}}}}}
		for _, want := range []time.Duration{loseAfter, loseAfter - time.Second} {
			if pause, err := f.settle(o); pause != want || err != nil {
				t.Fatalf("it waits %s more, want %s: %v", pause, want, err)
			}
			time.Sleep(time.Second)
		}
	})
}
