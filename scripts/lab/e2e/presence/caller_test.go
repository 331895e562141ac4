package presence

import (
	"testing"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/handlers/harness/proc"
	"supercode/scripts/lab/world"
)

func TestASessionThatOnlyCalledIsGoneWithItsProcess(t *testing.T) {
	d := newDesk(t)
	d.who(t)
	host := d.Background(d.Command(t.Context(), "sleep", "600"))
	owner := must(client.Dial(d.State))(t)
	defer owner.Close()
	session := bus.Session{Harness: "pi", ID: "one", Cwd: "/src/app", Process: must(proc.Find(host.Cmd.Process.Pid))(t)}
	inside := must(owner.For(bus.Caller{Session: &session}))(t)
	if self := must(client.Call(world.Context(t), inside, bus.FindPeer, bus.Target{}))(t); self.Door != bus.InboxDoor || self.State != bus.Idle {
		t.Fatalf("it is %+v", self)
	}
	d.goes(t, "pi-app", func() error {
		host.Kill()
		return nil
	})
}
