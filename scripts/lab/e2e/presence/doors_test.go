package presence

import (
	"slices"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
)

// follow checks what holds of every session behind a door, on one that is idle.
func (d *desk) follow(t *testing.T, name string, term *terminal.Terminal) {
	must.Step(t, "each ask gets the text of its own turn", func(t *testing.T) {
		slow, letGo := d.stall("the first answer")
		first := d.Ask(t, name, slow)
		second := d.Ask(t, name, d.Model.Cue(model.Reply{Text: "the second answer"}))
		d.Told(t, slow)
		letGo()
		for id, want := range map[string]string{first: "the first answer", second: "the second answer"} {
			if got := d.Reaches(t, id, bus.Answered); got.Answer != want || got.AnswerKind != "turn_text" {
				t.Errorf("the answer is %q (%s), want %q", got.Answer, got.AnswerKind, want)
			}
		}
	})
	must.Step(t, "mail that is in hand when the daemon is killed arrives once", func(t *testing.T) {
		slow, letGo := d.stall("said while no daemon ran")
		ask := d.Ask(t, name, slow)
		d.Told(t, slow)
		d.Becomes(t, name, bus.SessionBusy)
		word := model.Token()
		sent := d.message(t, 0, "send", name, word, "--until", "handed")
		if err := d.KillDaemon(); err != nil {
			t.Fatal(err)
		}
		letGo()
		d.Told(t, word)
		d.Must(t, "who")
		d.Reaches(t, sent.ID, bus.Delivered)
		d.Reaches(t, ask, bus.Answered)
		d.once(t, name, slow, word)
	})
	must.Step(t, "an interrupt fails the ask, and loses no mail", func(t *testing.T) {
		slow, _ := d.stall("never finished")
		ask := d.Ask(t, name, slow)
		d.Told(t, slow)
		d.Becomes(t, name, bus.SessionBusy)
		term.MustShow(t, "esc to interrupt")
		word := model.Token()
		sent := d.message(t, 0, "send", name, word, "--until", "handed")
		d.Model.Forget(slow)
		term.MustPress(t, "Escape")
		d.Reaches(t, ask, bus.MailFailed)
		d.Reaches(t, sent.ID, bus.Delivered)
		d.once(t, name, word)
	})
}

// dieAndReturn kills a session in the middle of a turn, and checks what its return brings.
func (d *desk) dieAndReturn(t *testing.T, name string, kill func() error, resume func(id string)) {
	slow, _ := d.stall("never finished")
	ask := d.Ask(t, name, slow)
	d.Told(t, slow)
	d.Entered(t, ask)
	before := d.Becomes(t, name, bus.SessionBusy)
	inHand, later := model.Token(), model.Token()
	handed := d.message(t, 0, "send", name, inHand, "--until", "handed")
	d.goes(t, before.Address, kill)
	d.Model.Forget(slow)

	must.Contain(t, "the ask's failure", d.Reaches(t, ask, bus.MailFailed).Reason, "the session ended")
	back := d.Reaches(t, handed.ID, bus.Stored)
	if !slices.ContainsFunc(back.Receipts, func(r bus.Receipt) bool { return r.State == bus.Waiting }) {
		t.Errorf("the receipts are %+v", back.Receipts)
	}
	waiting := d.message(t, 4, "send", before.Address, later)
	must.Contain(t, "the reason", waiting.Reason, "waits for its return")

	resume(before.SessionID)
	d.Reaches(t, waiting.ID, bus.Delivered)
	d.once(t, before.Address, inHand, later)
	if after := d.Becomes(t, before.Address, bus.SessionIdle); after.Mailbox != before.Mailbox {
		t.Errorf("it came back as %+v", after)
	}
}
