package commands

import (
	"testing"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/projections"
	"supercode/scripts/lab/must"
)

func TestARelaysSendIsGivenOutOnceAlsoAfterAReplay(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	for _, relay := range []string{"taken", "left"} {
		_, err := submit(t.Context(), r.Writer, bus.Caller{}, queueRelaySend, bus.RelaySend{Relay: relay, Mailbox: "owner", To: "uds:/1.sock"})()
		must.Pass(t, err)
	}
	for _, want := range []string{"uds:/1.sock", ""} {
		if send, err := submit(t.Context(), r.Writer, bus.Caller{}, takeRelaySend, "taken")(); err != nil || send.To != want {
			t.Fatalf("got %+v, %v; want %q", send, err, want)
		}
	}
	owed, err := projections.Query(replay(t, r.log, home.DefaultConfig()).store, func(v *projections.View) ([]string, error) { return v.RelaysOwed(), nil })
	if err != nil || len(owed) != 1 || owed[0] != "left" {
		t.Fatalf("after a replay, sends are queued for %v (%v)", owed, err)
	}
}
