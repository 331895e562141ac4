package hosted

import (
	"fmt"
	"os"
	"testing"
	"time"

	"supercode/handlers/delivery"
	"supercode/handlers/harness"

	"supercode/bus/sys/home"
	"supercode/scripts/lab/must"
)

func TestSleepDoesNotAgeTheTurnOfACrash(t *testing.T) {
	r := &runtime{Options: &Options{Home: home.Dir(t.TempDir())}, id: "worker"}
	must.Pass(t, os.MkdirAll(harness.Scratch(r.Home, r.id), 0o700))
	sign := func(boot string, at time.Duration) func() {
		return func() { r.writeLife(fmt.Appendf(nil, "%s %d\n", boot, at)) }
	}
	for _, c := range []struct {
		name    string
		leave   func()
		resumed bool
	}{
		{"a crash next to a night's sleep", r.showLife, true},
		{"a crash an hour of work ago", sign(thisBoot(), awake()-time.Hour), false},
		{"a crash before a reboot", sign("earlier", awake()), false},
		{"a stop before a night's sleep", r.showEnd, false},
	} {
		c.leave()
		evening := time.Now().Add(-8 * time.Hour)
		must.Pass(t, os.Chtimes(r.lifePath(), evening, evening))
		if since := r.sinceLife(); (since <= delivery.ResumeWithin) != c.resumed {
			t.Errorf("%s is dated %s ago", c.name, since)
		}
	}
}
