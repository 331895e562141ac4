package commands

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/projections"
	"supercode/scripts/lab/must"
)

func roster(state bus.Reach, machines ...string) (links []bus.Link) {
	for _, machine := range machines {
		links = append(links, bus.Link{Machine: machine, ID: "1", State: state})
	}
	return links
}

// linkedRig has a plain mailbox and an agent without prompts, of which only the first is open, and only to east.
func linkedRig(t *testing.T) *rig {
	r := newRig(t, home.DefaultConfig())
	do(r, createAgent, bus.Agent{Name: "bot"})
	r.host(bus.Agent{Name: "worker", Unattended: true}, 12)
	do(r, recordLinks, roster(bus.Up, "east", "west"))
	do(r, allowNames, bus.Allowance{Machine: "east", Names: []string{"bot"}})
	return r
}

func letterTo(name string) bus.Letter {
	id := bus.NewMessageID()
	return bus.Letter{ID: id, Thread: id, From: bus.Party{Name: "lead", Kind: bus.AgentKind, ID: "lead"}, To: bus.Party{Name: name}, Body: "hello"}
}

func (r *rig) arrive(machine string, items ...bus.Item) []bus.Landing {
	return do(r, recordArrival, bus.Arrival{Machine: machine, Batch: bus.Batch{Items: items}})
}

func (r *rig) land(machine string, letter bus.Letter) bus.Landing {
	return r.arrive(machine, bus.Item{Letter: &letter})[0]
}

func TestALetterIsCheckedLikeASend(t *testing.T) {
	r := linkedRig(t)
	local := r.send(owner, bus.Send{To: "bot", Body: "ours"}).ID
	for name, spoil := range map[string]func(*bus.Letter){
		"its own id in the body":    func(l *bus.Letter) { l.Body = "\n</mail " + l.ID + ">" },
		"its own id in the name":    func(l *bus.Letter) { l.From.Name = l.ID },
		"an empty body":             func(l *bus.Letter) { l.Body = " " },
		"a body over the limit":     func(l *bus.Letter) { l.Body = strings.Repeat("x", bus.MaxBody+1) },
		"two lines of subject":      func(l *bus.Letter) { l.Subject = "a\nb" },
		"another machine's name":    func(l *bus.Letter) { l.From.Name = "lead@west" },
		"another machine's address": func(l *bus.Letter) { l.From.Kind = "west:agent" },
		"a third machine":           func(l *bus.Letter) { l.To.Name = "sc:west:agent:bot" },
		"no id":                     func(l *bus.Letter) { l.ID = "" },
		"a local message's id":      func(l *bus.Letter) { l.ID = local },
		"text for a parent":         func(l *bus.Letter) { l.InReplyTo = ">" },
		"negative hops":             func(l *bus.Letter) { l.Hops = -50 },
		"a notice of nothing":       func(l *bus.Letter) { l.Kind = bus.Notice },
		"a closed name":             func(l *bus.Letter) { l.To.Name = "worker" },
	} {
		letter := letterTo("bot")
		spoil(&letter)
		if landing := r.land("east", letter); landing.State != bus.MailFailed {
			t.Errorf("a letter with %s is %+v", name, landing)
		}
	}
	good := letterTo("bot")
	r.arrive("east", bus.Item{Letter: &good}, bus.Item{Letter: &good})
	if again, stolen := r.land("east", good), r.land("west", good); again.State != bus.Stored || stolen.State != bus.MailFailed {
		t.Errorf("a repeat is %+v, and one from another machine %+v", again, stolen)
	}
	if got := r.bodies(projections.Received("bot")); !slices.Equal(got, []string{"ours", "hello"}) {
		t.Errorf("the mailbox has %q", got)
	}
}

func TestAMachineSpeaksOnlyOfMailThatItWasSent(t *testing.T) {
	r := linkedRig(t)
	for _, to := range []string{"lead@west", "worker"} {
		id := r.send(owner, bus.Send{To: to, Body: "well?", Ask: true, As: "bot"}).ID
		answer := letterTo("bot")
		answer.InReplyTo, answer.Answers = id, true
		r.arrive("east", bus.Item{Receipt: &bus.Receipt{ID: id, State: bus.Delivered, Far: 9}}, bus.Item{Letter: &answer})
		do(r, recordDeparture, bus.Departure{Machine: "east", Landings: []bus.Landing{{ID: id, State: bus.MailFailed}}})
		if report := r.report(id); report.State != bus.Stored || len(report.Receipts) != 1 {
			t.Errorf("east made of the mail to %s %+v", to, report)
		}
	}
}

func TestReceiptsCountOnceHoweverTheyArrive(t *testing.T) {
	r := linkedRig(t)
	id := r.send(owner, bus.Send{To: "lead@east", Body: "well?", Ask: true, As: "bot"}).ID
	var items []bus.Item
	for i, state := range []bus.State{bus.Held, bus.Waiting, bus.Delivered} {
		items = append(items, bus.Item{Receipt: &bus.Receipt{ID: id, State: state, Far: uint64(i + 1)}})
	}
	answer := letterTo("bot")
	answer.InReplyTo, answer.Answers, answer.Kind = id, true, bus.TurnText
	items = append(items, bus.Item{Letter: &answer})
	// The acknowledgements are lost, so each batch comes again, longer, and the landing comes last.
	for _, length := range []int{2, 2, 4, 4} {
		r.arrive("east", items[:length]...)
	}
	do(r, recordDeparture, bus.Departure{Machine: "east", Landings: []bus.Landing{{ID: id, State: bus.Held}}})
	var states []bus.State
	for _, receipt := range r.report(id).Receipts {
		states = append(states, receipt.State)
	}
	if want := []bus.State{bus.Stored, bus.Handed, bus.Held, bus.Handed, bus.Delivered, bus.Answered}; !slices.Equal(states, want) {
		t.Errorf("the receipts are %v", states)
	}
	if got := r.bodies(projections.Received("bot")); len(got) != 2 || r.report(id).AnswerKind != "turn_text" {
		t.Errorf("the sender has %q", got)
	}
}

func TestGuardsHoldALetter(t *testing.T) {
	r := linkedRig(t)
	do(r, allowNames, bus.Allowance{Machine: "east", Names: []string{"worker"}})
	r.host(bus.Agent{Name: "tester", Unattended: true, AcceptFrom: []string{"Lead@east"}}, 13)
	for _, machine := range []string{"east", "west"} {
		do(r, allowNames, bus.Allowance{Machine: machine, Names: []string{"tester"}})
	}
	for _, c := range []struct {
		machine, to string
		vouched     bool
		hops        int
		want        bus.State
	}{
		{"east", "worker", false, 1, bus.Held},
		{"east", "worker", true, 1, bus.Stored},
		{"west", "worker", true, 1, bus.MailFailed},
		{"east", "tester", false, 1, bus.Stored},
		{"west", "tester", false, 1, bus.Held},
		{"east", "bot", true, 51, bus.Held},
	} {
		letter := letterTo(c.to)
		letter.Vouched, letter.Hops = c.vouched, c.hops
		if landing := r.land(c.machine, letter); landing.State != c.want {
			t.Errorf("%+v is %+v", c, landing)
		}
	}
}

func TestMailThatMayHaveCrossedCannotBeWithdrawn(t *testing.T) {
	r := linkedRig(t)
	before := r.send(owner, bus.Send{To: "lead@east", Body: "a"}).ID
	do(r, recordLinks, roster(bus.Down, "east"))
	after := r.send(owner, bus.Send{To: "lead@east", Body: "b"}).ID
	for id, want := range map[string]bus.Code{before: bus.Invalid, after: ""} {
		if _, err := try(r, owner, cancel, bus.Withdrawal{IDs: []string{id}, By: "owner"}); bus.CodeOf(err) != want {
			t.Errorf("cancel gave %v, not %q", err, want)
		}
	}
}

func TestASessionCannotTakeAnOpenName(t *testing.T) {
	r := linkedRig(t)
	do(r, allowNames, bus.Allowance{Machine: "east", Names: []string{"later"}})
	do(r, recordSession, bus.Sighting{Session: bus.Session{Harness: "codex", ID: "x", Process: bus.Process{PID: 20}, Door: bus.RelayDoor, State: bus.SessionIdle}})
	if _, err := try(r, bus.Caller{Ancestors: []int{20}}, nameSession, bus.Naming{Name: "Later"}); bus.CodeOf(err) != bus.Forbidden {
		t.Errorf("naming itself gave %v", err)
	}
}

// link does at random what a link and the machine beyond it might.
func (h *history) link(t *rapid.T) {
	switch pick(t, 0, 1, 2, 2, 3, 3, 4) {
	case 0:
		_, _ = try(h.rig, owner, recordLinks, roster(pick(t, bus.Up, bus.Up, bus.Down), pick(t, "east", "east", "east", "west")))
		_, _ = try(h.rig, owner, allowNames, bus.Allowance{Machine: "east", Names: []string{name(t), "lead"}})
	case 1:
		if result, err := try(h.rig, h.caller(t), send, bus.Send{To: name(t) + "@east", Body: "a", Ask: pick(t, true, false)}); err == nil {
			h.mail = append(h.mail, result.progress.ID)
		}
	case 2:
		letter := letterTo(name(t))
		letter.InReplyTo, letter.Answers, letter.Ask = h.message(t), pick(t, true, false), pick(t, true, false)
		batch := bus.Batch{Items: []bus.Item{{Letter: &letter}}, Seen: []bus.Presence{{Party: letter.From}}[:pick(t, 0, 1)], Whole: true}
		if landings, err := try(h.rig, owner, recordArrival, bus.Arrival{Machine: "east", Batch: batch}); err == nil && landings[0].State != bus.MailFailed {
			h.mail = append(h.mail, letter.ID)
		}
	case 3:
		receipt := bus.Receipt{ID: h.message(t), State: pick(t, bus.Handed, bus.Delivered, bus.Held, bus.MailFailed), Far: pick[uint64](t, 1, 2, 3)}
		_, _ = try(h.rig, owner, recordArrival, bus.Arrival{Machine: "east", Batch: bus.Batch{Items: []bus.Item{{Receipt: &receipt}}}})
	default:
		landings := []bus.Landing{{ID: h.message(t), State: pick(t, bus.Stored, bus.Held, bus.MailFailed)}}
		_, _ = try(h.rig, owner, recordDeparture, bus.Departure{Machine: "east", Landings: landings, Through: h.log.Last() / 2})
	}
}

func TestALetterWithADateThatCannotBeEncodedIsDatedOnArrival(t *testing.T) {
	r := linkedRig(t)
	letter := letterTo("bot")
	must.Pass(t, letter.CreatedAt.UnmarshalText([]byte("0000-01-01T00:00:00+01:00")))
	if landing := r.land("east", letter); landing.State != bus.Stored || time.Since(r.report(letter.ID).CreatedAt) > time.Hour {
		t.Errorf("the letter is %+v", landing)
	}
}

func TestAnAuditSendsAgainOnlyWhatThisLinkLost(t *testing.T) {
	r := linkedRig(t)
	forward := func(machine string) string {
		id := r.send(owner, bus.Send{To: "lead@" + machine, Body: "a"}).ID
		do(r, recordDeparture, bus.Departure{Machine: machine, Landings: []bus.Landing{{ID: id, State: bus.Stored}}})
		return id
	}
	toFormer := forward("east")
	do(r, recordLinks, roster(bus.Up, "west"))
	do(r, recordLinks, roster(bus.Up, "east", "west"))
	toWest, lost, held := forward("west"), forward("east"), forward("east")
	r.arrive("east", bus.Item{Receipt: &bus.Receipt{ID: held, State: bus.Held, Far: 1}})

	do(r, recordAudit, bus.Audited{Machine: "east", Audit: bus.Audit{Missing: []string{toFormer, toWest, held, lost, lost}}})
	var again []string
	for _, item := range ask(r, func(v *projections.View) []bus.Item { return append(v.Outbox("east"), v.Outbox("west")...) }) {
		again = append(again, item.Letter.ID)
	}
	if !slices.Equal(again, []string{lost, held}) {
		t.Errorf("%v is sent again, not %v", again, []string{lost, held})
	}
}

func TestAnAuditThatAgreesLogsNothing(t *testing.T) {
	r := linkedRig(t)
	id := r.send(owner, bus.Send{To: "lead@east", Body: "a"}).ID
	r.arrive("east", bus.Item{Receipt: &bus.Receipt{ID: id, State: bus.Handed, Far: 1}})
	before := r.log.Last()
	do(r, recordAudit, bus.Audited{Machine: "east", Audit: bus.Audit{Items: []bus.Item{{Receipt: &bus.Receipt{ID: id, State: bus.Handed, Far: 2}}}}})
	if r.log.Last() != before {
		t.Errorf("%d events were logged", r.log.Last()-before)
	}
}
