package discovery

import (
	"slices"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness"
)

// switched is a harness whose terminals have no prompts while free is true.
type switched struct {
	harness.Harness
	free     bool
	followed int
}

func (s *switched) Permissions(bus.Session, []string) harness.Permissions {
	s.followed++
	return s
}

func (s *switched) Apply(session bus.Session) bus.Session {
	session.Promptless = s.free
	return session
}

func (*switched) Paths() []string { return []string{"/settings"} }

func TestAChangeOfFreedomIsNewsOnce(t *testing.T) {
	h, f, session := &switched{}, freedoms{}, bus.Session{ID: "s"}
	if f.judge(h, session).Promptless || f.changed() || !slices.Equal(f.paths(), h.Paths()) {
		t.Fatalf("at first it is %+v", f["s"])
	}
	for _, h.free = range []bool{true, false} {
		if !f.changed() || f.changed() || f.judge(h, session).Promptless != h.free {
			t.Errorf("a change to %t was missed, or told twice", h.free)
		}
	}
	session.Process.PID = -1
	if f.judge(h, session); h.followed != 2 {
		t.Errorf("two processes were followed %d times", h.followed)
	}
}
