package mailer

import (
	"testing"
	"testing/synctest"
	"time"

	"supercode/bus"
	"supercode/projections"
)

// Sleep moves the wall clock alone, so a sleeper finds the log's times far in the past.
func TestNoJumpOfTheClockCostsAnAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for faults := 1; faults < projections.MaxFaults; faults++ {
			for ago, want := range map[time.Duration]time.Duration{
				100 * time.Millisecond: backoff[faults-1] - 100*time.Millisecond,
				8 * time.Hour:          0,
				-time.Hour:             0,
			} {
				failed := bus.Receipt{Fault: true, At: time.Now().Add(-ago).UTC()}
				due, pause := new(mailbox).retryDue(nil, projections.Mailbox{}, []projections.Mail{{Faults: faults, Receipts: []bus.Receipt{failed}}})
				if pause != want || due != (want == 0) {
					t.Errorf("%s after fault %d: due is %t and the pause %s, want %s", ago, faults, due, pause, want)
				}
			}
		}
	})
}
