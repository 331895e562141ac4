package proc

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"supercode/scripts/lab/must"
)

// After a reboot, a record can match a stranger's id and start time exactly.
func TestEndSparesAProcessThatWasNotLaunched(t *testing.T) {
	_, p := stranger(t)
	End(p)
	if !Alive(p) {
		t.Error("it was ended")
	}
}

func TestOrphansDoNotOutliveAKilledGuardian(t *testing.T) {
	bystander := shell(t, "exec sleep 600")
	p := must.Have(Launch(role("harness")))
	defer p.Stop()
	family := readProcesses(p.Stdout(), 4)
	if err := syscall.Kill(p.Guardian().PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	<-p.Done()
	if i := slices.IndexFunc(family, Alive); i >= 0 {
		_ = syscall.Kill(family[i].PID, syscall.SIGKILL)
		t.Errorf("process %d of the tree is left over", i)
	}
	if !Alive(bystander.ID()) {
		t.Error("another guardian's process was ended")
	}
}

func FuzzParseStat(f *testing.F) {
	for _, name := range []string{"codex", "", "a) Z 1 (b", "two\nlines"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		_, _ = parseStat([]byte(name))
		s, err := parseStat([]byte("9 (" + name + ") S 7 9 5" + strings.Repeat(" 0", 15) + " 1234 0\n"))
		if err != nil || s.name != name || s.parent != 7 || s.session != 5 || s.Start != 1234 || s.zombie {
			t.Errorf("status %+v, error %v", s, err)
		}
	})
}
