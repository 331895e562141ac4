package proc

import (
	"strings"
	"testing"
)

// After a reboot, a record can match a stranger's id and start time exactly.
func TestEndSparesAProcessThatWasNotLaunched(t *testing.T) {
	_, p := stranger(t)
	End(p)
	if !Alive(p) {
		t.Error("it was ended")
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
