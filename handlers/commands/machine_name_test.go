package commands

import (
	"testing"

	"supercode/bus"
	"supercode/bus/sys/home"
)

func TestAMachineThatHasMailKeepsItsName(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	do(r, createAgent, bus.Agent{Name: "bot"})
	do(r, nameMachine, bus.MachineNaming{Name: "laptop"})
	r.send(bus.Caller{}, bus.Send{To: "bot@laptop", Body: "hello"})
	if _, err := try(r, bus.Caller{}, nameMachine, bus.MachineNaming{Name: "desk"}); bus.CodeOf(err) != bus.Invalid {
		t.Errorf("taking another name gave %v, want a refusal", err)
	}
}
