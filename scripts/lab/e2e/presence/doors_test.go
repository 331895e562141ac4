package presence

import (
	"slices"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/terminal"
)

// follow checks what holds of every session behind a door, on one that is idle.
func (d *desk) follow(t *testing.T, name string, term *terminal.Terminal) {
	step(t, "each ask gets the text of its own turn", func(t *testing.T) {
		slow, letGo := d.stall("the first answer")
		first := d.question(t, name, slow)
		second := d.question(t, name, d.word(model.Reply{Text: "the second answer"}))
		d.reaches(t, first, bus.Delivered)
		letGo()
		for id, want := range map[string]string{first: "the first answer", second: "the second answer"} {
			if got := d.reaches(t, id, bus.Answered); got.Answer != want || got.AnswerKind != "turn_text" {
				t.Errorf("the answer is %q (%s), want %q", got.Answer, got.AnswerKind, want)
			}
		}
	})
	step(t, "mail that is in hand when the daemon is killed arrives once", func(t *testing.T) {
		slow, letGo := d.stall("said while no daemon ran")
		ask := d.question(t, name, slow)
		d.reaches(t, ask, bus.Delivered)
		d.is(t, name, bus.Working)
		word := model.Token()
		sent := d.message(t, 0, "send", name, word, "--until", "handed")
		if err := d.KillDaemon(); err != nil {
			t.Fatal(err)
		}
		letGo()
		d.heard(t, word)
		d.Must(t, "who")
		d.reaches(t, sent.ID, bus.Delivered)
		d.reaches(t, ask, bus.Answered)
		d.once(t, name, slow, word)
	})
	step(t, "an interrupt fails the ask, and loses no mail", func(t *testing.T) {
		slow, _ := d.stall("never finished")
		ask := d.question(t, name, slow)
		d.reaches(t, ask, bus.Delivered)
		d.is(t, name, bus.Working)
		term.MustShow(t, "esc to interrupt")
		word := model.Token()
		sent := d.message(t, 0, "send", name, word, "--until", "handed")
		d.replies.Delete(slow)
		term.MustPress(t, "Escape")
		d.reaches(t, ask, bus.Undone)
		d.reaches(t, sent.ID, bus.Delivered)
		d.once(t, name, word)
	})
}

// dieAndReturn kills a session in the middle of a turn, and checks what its return brings.
func (d *desk) dieAndReturn(t *testing.T, name string, kill func() error, resume func(id string)) {
	slow, _ := d.stall("never finished")
	ask := d.question(t, name, slow)
	d.reaches(t, ask, bus.Delivered)
	before := d.is(t, name, bus.Working)
	inHand, later := model.Token(), model.Token()
	handed := d.message(t, 0, "send", name, inHand, "--until", "handed")
	d.goes(t, before.Address, kill)
	d.replies.Delete(slow)

	contains(t, "the ask's failure", d.reaches(t, ask, bus.Undone).Reason, "the session ended")
	back := d.reaches(t, handed.ID, bus.Stored)
	if !slices.ContainsFunc(back.Receipts, func(r bus.Receipt) bool { return r.State == bus.Waiting }) {
		t.Errorf("the receipts are %+v", back.Receipts)
	}
	waiting := d.message(t, 4, "send", before.Address, later)
	contains(t, "the reason", waiting.Reason, "waits for its return")

	resume(before.SessionID)
	d.reaches(t, waiting.ID, bus.Delivered)
	d.once(t, before.Address, inHand, later)
	if after := d.is(t, before.Address, bus.Idle); after.Mailbox != before.Mailbox {
		t.Errorf("it came back as %+v", after)
	}
}
