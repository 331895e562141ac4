package hosted

import (
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"supercode/handlers/harness"

	"golang.org/x/sys/unix"

	"supercode/bus/sys/home"
)

// A running turn leaves signs of life, by which the next daemon dates its end. No timer fires while the
// machine sleeps, so a crash is dated by the clock that stands still then, which is good for one boot.

// signOfLife is how often a running turn shows that the daemon lives.
const signOfLife = time.Minute

var thisBoot = sync.OnceValue(home.BootID)

// awake is how long the machine has been awake since it booted.
func awake() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(awakeClock, &now) // it fails only on an unknown clock
	return time.Duration(now.Nano())
}

func (r *runtime) lifePath() string { return harness.Scratch(r.Home, r.id) + "/alive" }

func (r *runtime) showLife() { r.writeLife(fmt.Appendf(nil, "%s %d\n", thisBoot(), awake())) }

// showEnd dates an orderly stop, for which the file's own time is exact.
func (r *runtime) showEnd() { r.writeLife(nil) }

func (r *runtime) writeLife(sign []byte) {
	if err := os.WriteFile(r.lifePath(), sign, 0o600); err != nil {
		slog.Warn("a turn's sign of life was not written", "agent", r.id, "error", err)
	}
}

// sinceLife is how long ago the daemon last ran a turn of this agent. If nothing says, it is taken to be just now.
func (r *runtime) sinceLife() time.Duration {
	var boot string
	var then time.Duration
	sign, _ := os.ReadFile(r.lifePath()) // Stat fails too
	if _, err := fmt.Sscanf(string(sign), "%s %d\n", &boot, &then); err == nil && boot == thisBoot() && boot != home.UnknownBoot {
		return awake() - then
	}
	info, err := os.Stat(r.lifePath())
	if err != nil {
		return 0
	}
	return time.Since(info.ModTime())
}
