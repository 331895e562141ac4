package relay

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"supercode/bus"
	"supercode/handlers/harness/claude/peer"
	"supercode/projections"
)

// scene is a door with relays that have no processes, and one session for them to have sent to.
type scene struct {
	*Door
	t       *testing.T
	seq     uint64
	start   time.Time
	session bus.Session
}

func newScene(t *testing.T) *scene {
	store, err := projections.Open(t.TempDir(), projections.Origin{Log: "test"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	s := &scene{
		Door: &Door{Options: Options{Store: store, IdleTimeout: time.Minute}, relays: map[identity]*relay{}}, t: t, start: time.Now(),
		session: bus.Session{Harness: "claude-code", ID: "s", Door: bus.RelayDoor, State: bus.SessionIdle, Socket: "/1.sock", Process: bus.Process{PID: 1}},
	}
	s.apply(bus.Event{Type: bus.SessionRegistered, Session: &s.session})
	return s
}

func (s *scene) apply(event bus.Event) {
	tx := s.Store.Begin()
	defer tx.Close()
	s.seq++
	event.Mailbox, event.At = "session", s.start
	if err := tx.Apply(s.seq, event); err != nil || tx.Commit() != nil {
		s.t.Fatal(err)
	}
}

// sent gives the relay of that name a send of one message in that state, and gives the message's id.
func (s *scene) sent(name string, state bus.State, ask bool) string {
	m := bus.Message{ID: bus.NewMessageID(), FromMailbox: name, ToMailbox: "session", State: bus.Stored, Ask: ask}
	s.apply(bus.Event{Type: bus.MailStored, Message: &m})
	s.apply(bus.Event{Type: bus.MailEvent(state), Receipt: &bus.Receipt{ID: m.ID, State: state, Door: bus.RelayDoor, Guard: bus.RecipientGuard}})
	r := s.relay(name)
	r.used = s.start.Add(time.Duration(s.seq))
	s.view(func(v *projections.View) {
		r.remember(v, send{id: m.ID, mail: []string{m.ID}, mailbox: "session", socket: s.session.Socket, process: s.session.Process, at: s.start})
	})
	return m.ID
}

func (s *scene) relay(name string) *relay {
	who := identity{sender: name, name: name}
	if s.relays[who] == nil {
		s.relays[who] = newRelay(s.Door, who)
	}
	return s.relays[who]
}

func (s *scene) view(query func(*projections.View)) {
	if err := s.look(query); err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) remain(want ...string) {
	s.t.Helper()
	var names []string
	for who := range s.relays {
		names = append(names, who.name)
	}
	slices.Sort(names)
	if diff := cmp.Diff(want, names); diff != "" {
		s.t.Fatal(diff)
	}
}

func (s *scene) crowd() {
	s.sent("a-held", bus.Held, false)
	s.sent("b-asking", bus.Delivered, true)
	s.sent("c-unanswered", bus.Delivered, false)
	s.sent("e-answered", bus.Answered, false)
	s.sent("d-answered-later", bus.Answered, false)
}

func TestRoomIsMadeWhereItIsMissedLeast(t *testing.T) {
	s := newScene(t)
	s.crowd()
	for want := []string{"a-held", "b-asking", "c-unanswered", "d-answered-later"}; len(want) > 0; want = want[:len(want)-1] {
		s.evict(s.start)
		s.remain(want...)
	}
	s.sent("just-sent", bus.Handed, false)
	next := s.evict(s.start)
	s.remain("a-held", "just-sent")
	if !next.Equal(s.start.Add(peer.NoticeDelay)) {
		t.Fatalf("it will look again at %v", next)
	}
	s.relay("just-sent").users++
	s.evict(next)
	s.remain("a-held", "just-sent")
	s.relay("just-sent").users--
	s.evict(next)
	s.remain("a-held")
	s.evict(next)
	s.remain()
}

func TestIdleRelaysRetireThoseWithUnansweredMailLast(t *testing.T) {
	s := newScene(t)
	s.crowd()
	next := s.retireIdle(s.start)
	s.remain("a-held", "b-asking", "c-unanswered", "d-answered-later", "e-answered")
	next = s.retireIdle(next.Add(time.Second))
	s.remain("a-held", "b-asking", "c-unanswered")
	if next = s.retireIdle(next.Add(time.Second)); !next.IsZero() {
		t.Errorf("it will look again at %v", next)
	}
	s.remain("a-held")
	s.session.State = bus.SessionGone
	s.apply(bus.Event{Type: bus.SessionChanged, Session: &s.session})
	s.retireIdle(s.start.Add(time.Hour))
	s.remain()
}

func TestAReplyAnswersTheOpenAskOrTheLatestMailThatWasRead(t *testing.T) {
	s := newScene(t)
	r := s.relay("lead")
	check := func(want string, wantSure bool) {
		t.Helper()
		s.view(func(v *projections.View) {
			if got, sure := r.answered(v, "session", r.sends); got != want || sure != wantSure {
				t.Errorf("got %s, %v; want %s, %v", got, sure, want, wantSure)
			}
		})
	}
	s.sent("other", bus.Delivered, true)
	for range 50 {
		check(s.sent("lead", bus.Delivered, false), true)
	}
	if len(r.sends) > 2 {
		t.Errorf("it remembers %d sends", len(r.sends))
	}
	read := s.sent("lead", bus.Answered, false)
	s.sent("lead", bus.Held, false)
	check(read, true)
	s.sent("lead", bus.Handed, false)
	check(read, false)
	ask := s.sent("lead", bus.Delivered, true)
	s.sent("lead", bus.Delivered, false)
	check(ask, false) // no turn shows yet which ask it is working on
}

func TestPacedSendsNeverPassClaudesLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var p pace
		now, theirs := time.Unix(1e9, 0), float64(peer.Burst)
		for i, gap := range rapid.SliceOfN(rapid.SampledFrom([]time.Duration{0, 0, 0, time.Second, time.Minute}), 60, 200).Draw(t, "gaps") {
			wait := p.wait(now.Add(gap))
			now, theirs = now.Add(gap+wait), min(peer.Burst, theirs+float64(gap+wait)/float64(peer.Refill))-1
			if p = p.spend(now); theirs < 1 || wait > refill || i < burst && wait > 0 {
				t.Fatalf("send %d waited %v and left %.1f", i, wait, theirs)
			}
		}
	})
}

func TestARelayIsNamedAfterItsSender(t *testing.T) {
	for want, m := range map[string]bus.Message{
		"sc-team-lead-on-box": {FromMailbox: "lead", FromName: "Team Lead"},
		"sc-worker-on-laptop": {FromMailbox: "far", FromName: "worker@laptop"},
		"sc-agent-2-on-box":   {FromMailbox: "agent-2", FromName: "审阅"},
	} {
		if got := identify(m, "box", bus.Session{Socket: "/run/cc-socks/1.sock"}).name; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
