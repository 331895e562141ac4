package all

import (
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	for _, name := range []string{"claude-code", "claude", " Claude "} {
		if h, err := Find(name); err != nil || h.Info().Name != "claude-code" {
			t.Errorf("%q gave %v, %v", name, h, err)
		}
	}
	for _, name := range []string{"", "cloud"} {
		_, err := Find(name)
		for _, h := range Harnesses() {
			if err == nil || !strings.Contains(err.Error(), h.Info().Name) {
				t.Errorf("%q gave %v, which does not offer %s", name, err, h.Info().Name)
			}
		}
	}
}

func TestEveryHarnessReportsWhatAllCanDo(t *testing.T) {
	for _, h := range Harnesses() {
		if can := h.Info().Capabilities; !can.Start || !can.Attach || !can.Input || !can.Stream || !can.Interrupt {
			t.Errorf("%s reports %+v", h.Info().Name, can)
		}
	}
}
