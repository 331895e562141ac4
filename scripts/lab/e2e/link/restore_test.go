package link

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/linked"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// restorable links two machines, each with a mailbox "box" that is open to the other.
// The first of them is the one that a test restores.
func restorable(t *testing.T, hubIsRestored bool) (restored, other *linked.Machine) {
	hub, leaf := machine(t, "hub", ""), machine(t, "leaf", "")
	link(t, hub, leaf)
	for m, to := range map[*linked.Machine]string{hub: "leaf", leaf: "hub"} {
		m.Must(t, "agent", "create", "box")
		m.Must(t, "link", "allow", to, "box")
	}
	if hubIsRestored {
		return hub, leaf
	}
	return leaf, hub
}

// backUp makes a backup, and gives the function that restores it.
func backUp(t *testing.T, m *linked.Machine) (restore func()) {
	path := filepath.Join(t.TempDir(), "backup")
	m.Must(t, "daemon", "backup", path)
	return func() { m.Must(t, "daemon", "restore", path) }
}

// forward sends from box to box, and waits until the other machine has stored it.
func forward(t *testing.T, from, to *linked.Machine, body string) string {
	t.Helper()
	return mail(t, from, 0, "send", "box@"+to.Name, body, "--as", "box", "--until", "handed").ID
}

func bodies(messages []bus.Message) (all []string) {
	for _, m := range messages {
		all = append(all, m.Body)
	}
	return all
}

func TestMailThatARestoreLostIsSentAgainOrFails(t *testing.T) {
	t.Parallel()
	for name, hubIsRestored := range map[string]bool{"the leaf": false, "the hub": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			restored, other := restorable(t, hubIsRestored)
			restore := backUp(t, restored)
			read := forward(t, other, restored, "read")
			asked := other.Ask(t, "box@"+restored.Name, "asked", "--as", "box")
			other.Reaches(t, asked, bus.Handed)
			inbox(t, restored, "box")
			other.Reaches(t, asked, bus.Delivered)
			forward(t, other, restored, "first")
			forward(t, other, restored, "second")

			restore()
			must.Pass(t, linked.AllUp(world.Context(t), restored, other))
			last := forward(t, other, restored, "after")
			if got := bodies(inbox(t, restored, "box")); !slices.Equal(got, []string{"first", "second", "after"}) {
				t.Fatalf("the restored machine has %q", got)
			}
			other.Reaches(t, last, bus.Delivered)
			other.Reaches(t, read, bus.Delivered)
			failed := other.Reaches(t, asked, bus.MailFailed)
			if notices := inbox(t, other, "box"); len(notices) != 1 || notices[0].InReplyTo != asked || !strings.Contains(failed.Reason, "backup") {
				t.Errorf("of %+v, the asker heard %+v", failed, notices)
			}
		})
	}
}

func TestReceiptsAndAnswersThatARestoreLostComeAgain(t *testing.T) {
	t.Parallel()
	restored, other := restorable(t, false)
	sent := forward(t, restored, other, "sent")
	asked := restored.Ask(t, "box@hub", "asked", "--as", "box")
	restored.Reaches(t, asked, bus.Handed)
	restore := backUp(t, restored)
	inbox(t, other, "box")
	answer := mail(t, other, 0, "reply", asked, "the answer", "--as", "box", "--until", "handed").ID
	inbox(t, restored, "box")
	other.Reaches(t, answer, bus.Delivered)

	restore()
	restored.Reaches(t, sent, bus.Delivered)
	if report := restored.Reaches(t, asked, bus.Answered); report.Answer != "the answer" {
		t.Errorf("the ask is %+v", report)
	}
}

// A restored log uses its sequence numbers again, and a receipt is known by its number.
func TestReceiptsFromARestoredMachineAreNotTakenForRepeats(t *testing.T) {
	t.Parallel()
	restored, other := restorable(t, false)
	restored.Must(t, "agent", "create", "spare")
	asked := other.Ask(t, "box@leaf", "asked", "--as", "box")
	other.Reaches(t, asked, bus.Handed)
	restore := backUp(t, restored)
	for range 20 {
		mail(t, restored, 0, "send", "spare", "this lengthens the log")
	}
	inbox(t, restored, "box")
	other.Reaches(t, asked, bus.Delivered)

	restore()
	must.Pass(t, linked.AllUp(world.Context(t), restored, other))
	forward(t, other, restored, "the link has settled")
	restored.Must(t, "agent", "delete", "box")
	other.Reaches(t, asked, bus.MailFailed)
}
