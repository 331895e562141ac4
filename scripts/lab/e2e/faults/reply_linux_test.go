package faults

import (
	"regexp"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness/claude/peer"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

func TestARelayedReplyOutlastsAFullDisk(t *testing.T) {
	t.Parallel()
	if !world.InOwnNamespace(t) {
		return
	}
	w := world.ForTest(t, "claude-code")
	leave := smallDisk(t, w)
	sender, full := regexp.MustCompile(`<cross-session-message from="([^"]+)"`), make(chan struct{})
	w.Model.Script(func(r model.Request) (reply model.Reply) {
		if from := sender.FindStringSubmatch(r.Fresh().Text()); from != nil && !r.Side {
			reply.Hold = full
			for _, text := range []string{"first", "second"} {
				reply.Calls = append(reply.Calls, model.Tool(peer.Tool, peer.Call{To: from[1], Message: text}))
			}
		}
		return reply
	})
	terminal.ClaudeForTest(t, w, terminal.Options{}, "--name", "reviewer")
	w.Must(t, "agent", "create", "lead")
	world.MustUntil(t, w, bus.FindPeer, bus.Target{Name: "reviewer"}, func(p bus.Peer) bool { return p.Door == bus.RelayDoor })
	w.Must(t, "message", "send", "reviewer", "Report.", "--as", "lead", "--until", "handed")
	w.Told(t, "Report.")

	// An answer may use the disk's reserve, and other mail may not.
	leave(diskSize / 12)
	close(full)
	_, err := w.Model.Wait(world.Context(t), model.Request.AfterTool)
	must.Pass(t, err)
	world.MustUntil(t, w, bus.FindPeer, bus.Target{Name: "reviewer"}, func(p bus.Peer) bool { return p.State == bus.SessionIdle })
	if p := world.MustUntil(t, w, bus.FindPeer, bus.Target{Name: "lead"}, func(p bus.Peer) bool { return p.Unread > 0 }); p.Unread != 1 {
		t.Fatalf("the disk took %d replies", p.Unread)
	}
	leave(diskSize)
	world.MustUntil(t, w, bus.FindPeer, bus.Target{Name: "lead"}, func(p bus.Peer) bool { return p.Unread > 1 })
	if got := world.MustJSON[[]bus.Message](t, w, "message", "inbox", "--as", "lead"); len(got) != 2 || got[0].Body != "first" || got[1].Body != "second" {
		t.Errorf("the sender got %+v", got)
	}
}
