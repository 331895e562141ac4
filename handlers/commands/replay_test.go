package commands

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"supercode/handlers/delivery"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/projections"
	"supercode/scripts/lab/must"
)

// answersOf is everything that the projections can be asked about the mail that history has sent.
type answersOf struct {
	Position  uint64
	Peers     []bus.Peer
	Boxes     []projections.Mailbox
	Problems  []bus.Problem
	Approvals []bus.Approval
	Reports   []bus.Report
	Links     []bus.LinkStatus
	Outboxes  [][]bus.Item
	Lists     map[string][]string
}

func (h *history) answers(r *rig) answersOf {
	return ask(r, func(v *projections.View) answersOf {
		a := answersOf{
			Position: v.Position(), Peers: v.Peers(true), Problems: delivery.Problems(v), Approvals: v.Approvals(),
			Lists: map[string][]string{},
		}
		for _, link := range v.Links() {
			a.Links, a.Outboxes = append(a.Links, v.Status(link)), append(a.Outboxes, v.Outbox(link.Machine))
		}
		for _, peer := range a.Peers {
			b, _ := v.Mailbox(peer.Mailbox)
			a.Boxes = append(a.Boxes, b)
			for m := range v.Each(projections.Received(b.ID)) {
				a.Reports = append(a.Reports, delivery.Report(v, m))
			}
			for name, l := range listsOf(b.ID) {
				a.Lists[b.ID+" "+name] = []string{}
				for _, id := range v.IDs(l.list, 0) {
					a.Lists[b.ID+" "+name] = append(a.Lists[b.ID+" "+name], id)
				}
			}
		}
		return a
	})
}

type listRule struct {
	list  projections.List
	holds func(projections.Mail) bool
}

func listsOf(id string) map[string]listRule {
	return map[string]listRule{
		"unread":  {projections.Unread(id), func(m projections.Mail) bool { return m.State.Unread() }},
		"held":    {projections.Held(id), func(m projections.Mail) bool { return m.State == bus.Held }},
		"asked":   {projections.Asked(id), func(m projections.Mail) bool { return m.Ask && m.State == bus.Delivered }},
		"answers": {projections.Answers(id), func(m projections.Mail) bool { return m.Answers && m.State.Unread() }},
		"queued":  {projections.Owed(id, bus.Queue), func(m projections.Mail) bool { return m.Mode == bus.Queue && m.State == bus.Stored }},
	}
}

// checkLists compares each list, and its count, with a plain filter over all of a mailbox's mail.
func checkLists(t *rapid.T, r *rig) {
	ask(r, func(v *projections.View) bool {
		for _, peer := range v.Peers(true) {
			received := slices.Collect(v.Each(projections.Received(peer.Mailbox)))
			for name, rule := range listsOf(peer.Mailbox) {
				want := slices.DeleteFunc(slices.Clone(received), func(m projections.Mail) bool { return !rule.holds(m) })
				got := slices.Collect(v.Each(rule.list))
				if !slices.EqualFunc(got, want, func(a, b projections.Mail) bool { return a.ID == b.ID }) || v.Count(rule.list) != len(want) {
					t.Fatalf("%s of %s has %d messages and counts %d, but %d belong in it", name, peer.Mailbox, len(got), v.Count(rule.list), len(want))
				}
			}
		}
		return true
	})
}

// history makes random commands. Many are refused, which is part of the test.
type history struct {
	*rig
	mail []string
}

func pick[T any](t *rapid.T, from ...T) T { return rapid.SampledFrom(from).Draw(t, "pick") }

func name(t *rapid.T) string {
	return pick(t, "lead", "Lead", "worker", "bot", "owner", "Prüfer", "codex-work")
}

func (h *history) message(t *rapid.T) string {
	return pick(t, append([]string{"m-000000000000000000000000"}, h.mail[max(0, len(h.mail)-6):]...)...)
}

func (h *history) caller(t *rapid.T) bus.Caller {
	return bus.Caller{Ancestors: []int{pick(t, 1, 1, 11, 12, 13)}}
}

func (h *history) send(t *rapid.T) {
	cmd := bus.Send{Body: pick(t, "a", "b\n"), Key: pick(t, "", "", "k"), Ask: pick(t, true, false), As: pick(t, "", "", "", "bot")}
	cmd.Queue, cmd.AfterTurn = pick(t, false, false, true), pick(t, false, false, true)
	if pick(t, true, true, false) {
		cmd.To = name(t)
	} else {
		cmd.ReplyTo = h.message(t)
	}
	if result, err := try(h.rig, h.caller(t), send, cmd); err == nil {
		h.mail = append(h.mail, result.progress.ID)
	}
}

func (h *history) actions() map[string]func(*rapid.T) {
	mailbox := func(t *rapid.T) string { return pick(t, "lead", "worker") }
	return map[string]func(*rapid.T){
		"send": h.send, "send again": h.send, "send more": h.send,
		"link": h.link, "link again": h.link, "link more": h.link,
		"attempt": func(t *rapid.T) {
			b := h.box(mailbox(t))
			kind := pick(t, bus.SawAccepted, bus.SawInput, bus.SawInput, bus.SawModel, bus.SawModel, bus.SawDropped, bus.SawHeld, bus.SawFailed, bus.SawBlocked)
			seen := bus.Observation{Kind: kind, Attempt: pick(t, append(b.Delivery.Attempts, bus.Attempt{})...).ID, Reason: "r"}
			_, _ = try(h.rig, owner, observe, bus.Observations{Mailbox: b.ID, Seen: []bus.Observation{seen, seen}})
		},
		"select": func(t *rapid.T) {
			ids := []string{h.message(t), h.message(t)}
			_, _ = try(h.rig, h.caller(t), pick[decider[bus.Selection, bus.Changed]](t, ack, release), bus.Selection{IDs: ids})
			_, _ = try(h.rig, owner, pick[decider[bus.Selection, bus.Changed]](t, releaseAlways, revokeTrusts), bus.Selection{IDs: ids[:1]})
			_, _ = try(h.rig, owner, cancel, bus.Withdrawal{IDs: ids[:pick(t, 0, 0, 1)], By: "owner"})
		},
		"turn": func(t *rapid.T) {
			seen := bus.Observation{Kind: pick(t, bus.SawTurnBegin, bus.SawTurnEnd), Turn: &bus.Turn{}}
			if seen.Kind == bus.SawTurnEnd {
				seen.Turn = &bus.Turn{Status: pick(t, bus.TurnCompleted, bus.TurnFailed, bus.TurnInterrupted), Text: "done"}
			}
			_, _ = try(h.rig, owner, observe, bus.Observations{Mailbox: mailbox(t), Seen: []bus.Observation{seen}})
		},
		"approval": func(t *rapid.T) {
			_, _ = try(h.rig, owner, recordApproval, bus.ApprovalReport{Approval: bus.Approval{ID: "a-1", Mailbox: mailbox(t)}, Closed: pick(t, true, false)})
		},
		"session": func(t *rapid.T) {
			_, _ = try(h.rig, owner, recordSession, bus.Sighting{Session: bus.Session{
				Harness: "codex", ID: pick(t, "x", "y", "z"), Cwd: "/project", Process: bus.Process{PID: pick(t, 13, 14)},
				Door: bus.RelayDoor, Steers: true, State: pick(t, bus.SessionIdle, bus.SessionBusy, bus.SessionGone),
			}})
		},
		"agent": func(t *rapid.T) {
			switch pick(t, 0, 0, 1, 2, 3, 3) {
			case 0:
				_, _ = try(h.rig, owner, createAgent, bus.Agent{Name: name(t)})
			case 1:
				_, _ = try(h.rig, owner, renameAgent, bus.Rename{Name: name(t), To: name(t)})
			case 2:
				_, _ = try(h.rig, owner, deleteAgent, bus.Target{Name: name(t)})
			default:
				_, _ = try(h.rig, owner, nameSession, bus.Naming{Session: "sc:box:codex:" + pick(t, "x", "y"), Name: name(t)})
			}
		},
		"fault": func(t *rapid.T) {
			h.log.failAfter(pick(t, 0, 1, 2))
		},
	}
}

func TestReplayEqualsLive(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "20270102", "rapid.checks": "40", "rapid.steps": "120"} {
		if given := flag.Lookup(name); given.Value.String() == given.DefValue {
			must.Pass(t, flag.Set(name, value))
		}
	}
	config := home.DefaultConfig()
	config.HopLimit, config.RateLimit = 2, 4
	rapid.Check(t, func(t *rapid.T) {
		h := &history{rig: newRig(t, config)}
		h.host(bus.Agent{Name: "lead"}, 11)
		h.host(bus.Agent{Name: "worker", Unattended: pick(t, true, false)}, 12)
		do(h.rig, createAgent, bus.Agent{Name: "bot"})
		t.Repeat(h.actions())

		// The writer logs what it still owes subscribers before it takes another command.
		h.log.failAfter(-1)
		do(h.rig, announce, bus.None{})
		checkLists(t, h.rig)
		if diff := cmp.Diff(h.answers(h.rig), h.answers(replay(t, h.log, config))); diff != "" {
			t.Fatalf("the replayed projections differ from the live ones:\n%s", diff)
		}
		var logged []string
		for _, record := range h.log.records {
			logged = append(logged, fmt.Sprint(bus.EventPrefix, record.Topic))
		}
		if !slices.Equal(h.subs.all(), logged) {
			t.Fatalf("subscribers heard %d events, and the log has %d", len(h.subs.all()), len(logged))
		}
	})
}
