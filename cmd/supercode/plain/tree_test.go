package plain

import (
	"strings"
	"testing"
	"time"

	"supercode/bus"
)

func TestOldWorkersDoNotCrowdATree(t *testing.T) {
	var peers []bus.Peer
	add := func(name, parent string, state bus.Activity) {
		peers = append(peers, bus.Peer{Name: name, Mailbox: name, Address: name, Parent: parent, ParentMailbox: parent, State: state, Since: time.Unix(int64(len(peers)), 0)})
	}
	add("deep", "waits", bus.SessionBusy)
	add("waits", "lead", bus.SessionStopped)
	for _, name := range []string{"w1", "w2", "w3", "w4", "w5"} {
		add(name, "lead", bus.SessionStopped)
	}
	add("lead", "", bus.SessionStopped)
	add("orphan", "gone", bus.SessionIdle)

	tree, hidden := Tree(peers, false)
	var names []string
	for _, p := range tree {
		names = append(names, TreeName(p))
	}
	if got := strings.Join(names, ","); got != "lead,└ waits,│ └ deep,└ w3,└ w4,└ w5,orphan" || hidden != 2 {
		t.Errorf("the tree is %s, with %d hidden", got, hidden)
	}
	if _, hidden := Tree(peers, true); hidden != 0 {
		t.Errorf("the whole tree hides %d", hidden)
	}
}
