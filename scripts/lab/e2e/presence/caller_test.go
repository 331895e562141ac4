package presence

import (
	"testing"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/proc"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestASessionThatOnlyCalledIsGoneWithItsProcess(t *testing.T) {
	d := newDesk(t)
	d.who(t)
	host := d.Background(d.Command(t.Context(), "sleep", "600"))
	owner := must.Get(client.Dial(d.State))(t)
	defer owner.Close()
	session := bus.Session{Harness: "pi", ID: "one", Cwd: "/src/app", Process: must.Get(proc.Find(host.Cmd.Process.Pid))(t)}
	inside := must.Get(owner.For(bus.Caller{Session: &session}))(t)
	if self := must.Get(client.Call(world.Context(t), inside, bus.FindPeer, bus.Target{}))(t); self.Door != bus.InboxDoor || self.State != bus.SessionIdle {
		t.Fatalf("it is %+v", self)
	}
	d.goes(t, "pi-app", func() error {
		host.Kill()
		return nil
	})
}
