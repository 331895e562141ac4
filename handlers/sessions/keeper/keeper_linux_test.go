package keeper

import (
	"bytes"
	"fmt"
	"os"
	"syscall"
	"testing"

	"supercode/bus/sys/proc"
	"supercode/scripts/lab/must"
)

func TestAKilledKeeperTakesItsTreeAlong(t *testing.T) {
	t.Parallel()
	for _, claimed := range []bool{true, false} {
		dir := newHome(t)
		c := start(t, dir, patient)
		processes := family(t, c)
		submit(t, c, "sleep 600")
		if !claimed {
			c.Detach()
		}
		proc.Signal(c.Keeper(), syscall.SIGKILL)
		if claimed {
			readTurn(t, c)
			wantError(t, c.Err(), ErrLost)
		} else {
			awaitEnd(t, processes[1:])
			_, err := Claim(bounded(t), dir, agent, patient)
			wantError(t, err, ErrLost)
		}
		for _, p := range processes {
			if proc.Alive(p) {
				t.Errorf("process %d is left, of a keeper that was claimed: %v", p.PID, claimed)
			}
		}
	}
}

func TestMemoryDoesNotGrowWithOutput(t *testing.T) {
	t.Parallel()
	dir := newHome(t)
	c := start(t, dir, patient)
	anonymous := func() (kb int) {
		status := must.Get(os.ReadFile(fmt.Sprintf("/proc/%d/status", c.Keeper().PID)))(t)
		_, after, _ := bytes.Cut(status, []byte("RssAnon:"))
		must.Get(fmt.Sscan(string(after), &kb))(t)
		return kb
	}
	must.Pass(t, syscall.Mkfifo(dir.Path("gate"), 0o600))
	submit(t, c, fmt.Sprintf("for n in 200 1200; do seq -f %%050000.0f $n; echo > '%s'; done", dir.Path("gate")))
	c.Detach()
	must.Get(os.ReadFile(dir.Path("gate")))(t)
	before := anonymous()
	must.Get(os.ReadFile(dir.Path("gate")))(t)
	if grown := anonymous() - before; grown > 30<<10 {
		t.Errorf("60 MB of output made the keeper grow by %d KB", grown)
	}
}
