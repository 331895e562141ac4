package commands

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/handlers/delivery"
	"supercode/handlers/sessions"
	"supercode/projections"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

var (
	histories = flag.Int("histories", 2000, "how many histories the simulation runs")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
)

// simClock moves only when it is told to, and by a microsecond at each reading.
type simClock struct{ at time.Time }

func (c *simClock) advance(d time.Duration) { c.at = c.at.Add(d) }

func (c *simClock) now() time.Time {
	c.advance(time.Microsecond)
	return c.at
}

// simMail is what a sender was told that it had sent.
type simMail struct {
	id, sender string
	ask        bool
}

// simulation is one history of one mailbox: the real writer and machine, between simulated senders and a simulated harness.
type simulation struct {
	rig     *rig
	clock   *simClock
	mailbox string
	pid     int
	harness *simHarness

	// What a daemon keeps in memory.
	observer sessions.Observer
	read     int
	state    bus.Activity
	starts   int
	wake     time.Time

	mail []simMail
	// excused is true once something has happened that may fail an ask.
	excused bool
	script  []string
}

// move is one thing that can happen. do reports whether it could.
type move struct {
	name   string
	weight int
	// excuses is true if an ask may fail after it.
	excuses bool
	do      func(s *simulation) bool
}

func sends(cmd bus.Send) func(*simulation) bool {
	return func(s *simulation) bool {
		cmd := cmd
		cmd.To, cmd.ID, cmd.Body = s.mailbox, bus.NewMessageID(), fmt.Sprintf("%s number %d.", cmd.Body, len(s.mail))
		// It is noted first, since an append that fails may have stored it.
		s.mail = append(s.mail, simMail{id: cmd.ID, sender: cmd.As, ask: cmd.Ask})
		_, err := command(s, send, cmd)
		must.Pass(s.rig.t, err)
		return true
	}
}

func performs(fault doorFault) func(*simulation) bool {
	return func(s *simulation) bool { return s.perform(fault) }
}

func toggles(flag func(*simHarness) *bool, may func(*simHarness) bool) func(*simulation) bool {
	return func(s *simulation) bool {
		if may(s.harness) {
			*flag(s.harness) = !*flag(s.harness)
		}
		return may(s.harness)
	}
}

func kills(forgets bool) func(*simulation) bool {
	return func(s *simulation) bool {
		alive := s.harness.alive
		if alive {
			s.endProcess(bus.EndCrashed, forgets)
		}
		return alive
	}
}

func waits(d time.Duration) func(*simulation) bool {
	return func(s *simulation) bool {
		s.clock.advance(d)
		if d >= time.Minute {
			s.harness.saved = len(s.harness.conversation)
		}
		return true
	}
}

var moves = []move{
	{"mail is sent", 5, false, sends(bus.Send{Body: "mail"})},
	{"a script sends mail", 3, false, sends(bus.Send{Body: "mail", As: "script"})},
	{"queued mail is sent", 2, false, sends(bus.Send{Body: "mail", Queue: true})},
	{"an ask is sent", 5, false, sends(bus.Send{Body: "ask", Ask: true, AfterTurn: true})},
	{"a script's ask steers", 2, false, sends(bus.Send{Body: "ask", Ask: true, As: "script"})},
	{"mail is sent that a hook refuses", 1, false, sends(bus.Send{Body: refusedWord, As: "script"})},
	{"a person types", 2, true, (*simulation).typeIn},
	{"the latest mail is cancelled", 3, false, (*simulation).cancelLatest},
	{"the mailer acts", 20, false, performs(noFault)},
	{"the door fails", 1, false, performs(failsBefore)},
	{"the door dies before sending", 1, true, performs(diesBefore)},
	{"the door dies after sending", 2, true, performs(diesAfter)},
	{"the daemon dies after sending", 2, true, performs(crashesAfter)},
	{"the session reports", 10, false, (*simulation).follow},
	{"the terminal is quiet", 3, false, (*simulation).quiet},
	{"the harness takes an input", 14, false, func(s *simulation) bool { return s.harness.take() }},
	{"the model is asked", 12, false, func(s *simulation) bool { return s.harness.request() }},
	{"the turn ends", 7, false, func(s *simulation) bool { return s.harness.finish() }},
	{"the model begins work", 4, false, func(s *simulation) bool { return s.harness.beginWork() }},
	{"work ends, and is announced", 2, false, func(s *simulation) bool { return s.harness.endWork(true) }},
	{"work ends in silence", 1, false, func(s *simulation) bool { return s.harness.endWork(false) }},
	{"the model fetches its mail", 2, false, func(s *simulation) bool { return s.fetch(false, false) }},
	{"the model fetches its mail, which is cut", 2, false, func(s *simulation) bool { return s.fetch(true, false) }},
	{"a subagent fetches the mail", 1, false, func(s *simulation) bool { return s.fetch(false, true) }},
	{"the turn is interrupted", 1, true, func(s *simulation) bool { return s.harness.interrupt() }},
	{"the harness drops its steers", 1, true, func(s *simulation) bool {
		can := s.harness.hosted && s.harness.acting()
		if can {
			s.harness.drop()
			s.harness.finish()
		}
		return can
	}},
	{"the limit comes or goes", 2, false, toggles(func(h *simHarness) *bool { return &h.limited }, func(*simHarness) bool { return true })},
	{"the terminal is suspended, or goes on", 3, false, toggles(func(h *simHarness) *bool { return &h.suspended }, func(h *simHarness) bool { return !h.hosted && h.alive })},
	{"the harness dies", 1, true, kills(false)},
	{"the harness dies, and forgets", 1, true, kills(true)},
	{"the terminal is opened again", 3, false, (*simulation).reopen},
	{"the daemon dies", 1, true, func(*simulation) bool { panic(errCrash) }},
	{"the next append will be torn", 1, true, func(s *simulation) bool {
		s.rig.log.keep = len(s.script) % 3
		return true
	}},
	{"five seconds pass", 3, false, waits(5 * time.Second)},
	{"two minutes pass", 2, false, waits(2 * time.Minute)},
}

func (s *simulation) typeIn() bool {
	if h := s.harness; !h.hosted {
		if h.running() {
			h.queue = append(h.queue, simInput{text: "a secret", private: true})
		}
		return h.running()
	}
	input := bus.Input{Name: s.mailbox, ID: bus.NewInputID(), Text: "a secret"}
	s.mail = append(s.mail, simMail{id: input.ID, sender: input.ID})
	_, err := command(s, recordInput, input)
	must.Pass(s.rig.t, err)
	return true
}

func (s *simulation) cancelLatest() bool {
	if len(s.mail) == 0 {
		return false
	}
	changed, _ := command(s, cancel, bus.Withdrawal{IDs: []string{s.mail[len(s.mail)-1].id}, By: "owner"}) // it is often too late
	return len(changed.IDs) > 0
}

func (s *simulation) reopen() bool {
	closed := !s.harness.hosted && !s.harness.alive
	if closed {
		s.start()
	}
	return closed
}

// play makes one move. A daemon that dies in it is started again.
func (s *simulation) play(m move) {
	defer func() {
		switch cause := recover(); cause {
		case nil:
		case errCrash:
			s.script, s.excused = append(s.script, m.name+", and the daemon restarts"), true
			s.restart(len(s.script)%2 == 0)
		default:
			panic(cause)
		}
	}()
	if m.do(s) {
		s.script, s.excused = append(s.script, m.name), s.excused || m.excuses
	}
}

// drain lets everything finish with no further fault, and reports whether it came to rest.
func (s *simulation) drain() bool {
	h := s.harness
	h.limited, h.suspended, s.rig.log.keep = false, false, -1
	s.reopen()
	for range 400 {
		switch {
		case h.take() || h.request() || h.finish() || s.follow() || h.endWork(true) || s.perform(noFault) || s.quiet():
		case !s.wake.IsZero():
			s.clock.at = s.wake
		default:
			return true
		}
	}
	return false
}

// check gives the first promise that the history has broken. Some hold only at rest.
func (s *simulation) check(atRest bool) error {
	copies, latest := map[string]int{}, map[string]int{}
	for _, in := range s.harness.conversation {
		for i, id := range in.ids {
			copies[id]++
			n := slices.IndexFunc(s.mail, func(m simMail) bool { return m.id == id })
			// What a hook refused together with another message comes again after what the harness had accepted meanwhile.
			if n < 0 || in.fetched || i < in.repeats || s.harness.blocked[id] {
				continue
			}
			if n < latest[s.mail[n].sender] {
				return fmt.Errorf("message %d came after its sender's message %d", n, latest[s.mail[n].sender])
			}
			latest[s.mail[n].sender] = n
		}
	}
	return ask(s.rig, func(v *projections.View) error {
		for n, sent := range s.mail {
			m, stored := v.Mail(sent.id)
			if !stored {
				continue // its sender was not told that it was
			}
			report := delivery.Report(v, m)
			if problem := s.judge(sent, report, copies[sent.id], atRest); problem != "" {
				return fmt.Errorf("message %d is %s (%s), but %s", n, m.State, report.Reason, problem)
			}
		}
		return nil
	})
}

func (s *simulation) judge(sent simMail, report bus.Report, copies int, atRest bool) string {
	read := report.State == bus.Delivered || report.State == bus.Answered
	cancelled := report.Receipts[len(report.Receipts)-1].Cancelled
	refused := strings.Contains(report.Body, refusedWord)
	switch {
	case copies > 1:
		return fmt.Sprintf("the conversation has it %d times", copies)
	case cancelled && (copies > 0 || s.harness.read[sent.id]):
		return "it was cancelled, and arrived"
	case read && !s.harness.read[sent.id]:
		return "no model has read it"
	case report.Answer == privateText || slices.Contains(report.Progress, privateText):
		return "its asker got what was said to a person"
	case strings.Contains(report.Answer, sent.id):
		return "its work was still running when it was answered"
	case report.State == bus.MailFailed && !cancelled && !refused && report.Kind != bus.PersonInput && (!sent.ask || !s.excused):
		return "nothing has happened that may fail it"
	case atRest && (report.State.Unread() || sent.ask && report.State == bus.Delivered):
		return "nothing more will happen"
	}
	return ""
}

// simulate runs one history on a mailbox of its own, and gives what happened and the promise that it broke.
func simulate(r *rig, clock *simClock, hosted bool, history []move) (script []string, err error) {
	s := &simulation{rig: r, clock: clock, pid: int(r.log.Last())}
	agent := bus.Agent{Name: fmt.Sprint("a", s.pid)}
	if hosted {
		agent.Harness, agent.Cwd = "codex", "/project"
	}
	identity, err := command(s, createAgent, agent)
	must.Pass(r.t, err)
	s.mailbox, s.script = identity.ID, []string{map[bool]string{true: "a hosted agent", false: "a terminal"}[hosted]}
	s.harness = &simHarness{hosted: hosted, read: map[string]bool{}, blocked: map[string]bool{}, emit: s.stamp}
	s.harness.isAsk = func(id string) bool {
		return slices.ContainsFunc(s.mail, func(m simMail) bool { return m.id == id && m.ask })
	}
	s.start()
	for i, m := range history {
		if s.play(m); i%8 == 7 {
			if err := s.check(false); err != nil {
				return s.script, err
			}
		}
	}
	rests := s.drain()
	// Mail that was left alone, or whose attempts ran out, goes with the next.
	sends(bus.Send{Body: "last"})(s)
	if !rests || !s.drain() {
		return s.script, errors.New("it never comes to rest")
	}
	return s.script, s.check(true)
}

func historyOf(seed uint64) (hosted bool, history []move) {
	random := rand.New(rand.NewPCG(seed, 0))
	// Each history leaves out some moves, so that the others meet more often.
	var bag []move
	for _, m := range moves {
		if m.weight >= 5 || random.IntN(3) > 0 {
			bag = append(bag, slices.Repeat([]move{m}, m.weight)...)
		}
	}
	for range 15 + random.IntN(45) {
		history = append(history, bag[random.IntN(len(bag))])
	}
	return seed%2 == 0, history
}

// shrink leaves out every move that a history can fail without.
func shrink(r *rig, clock *simClock, hosted bool, history []move) ([]string, error) {
	for i, shrunk := 0, false; i < len(history) || shrunk; i++ {
		if i >= len(history) {
			i, shrunk = 0, false
		}
		shorter := slices.Delete(slices.Clone(history), i, i+1)
		if _, err := simulate(r, clock, hosted, shorter); err != nil {
			history, i, shrunk = shorter, i-1, true
		}
	}
	return simulate(r, clock, hosted, history)
}

// TestSimulation runs the delivery machine and the real writer against a harness that drops input, forgets it, stalls,
// meets limits and dies, with the daemon crashing between any two steps and inside an append.
func TestSimulation(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	count := *histories
	if given := flag.Lookup("histories"); world.Raced() && given.Value.String() == given.DefValue {
		count /= 10 // it has one goroutine, and `go test -short` runs them all
	}
	const perStore = 100
	var next atomic.Int64
	t.Run("workers", func(t *testing.T) {
		for range runtime.GOMAXPROCS(0) {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				for from := int(next.Add(perStore)) - perStore; from < count && !t.Failed(); from = int(next.Add(perStore)) - perStore {
					t.Run("", func(t *testing.T) { simulateSeeds(t, *firstSeed+uint64(from), min(perStore, count-from)) })
				}
			})
		}
	})
}

// TestHistoriesThatOnceFailed runs seeds beyond those of TestSimulation.
func TestHistoriesThatOnceFailed(t *testing.T) {
	for _, seed := range []uint64{
		9934, 12307, 38671, // a fetch of several messages, whose append is torn
		92146, // the result of a person's work, which entered the conversation as the keeper died
	} {
		simulateSeeds(t, seed, 1)
	}
}

func simulateSeeds(t *testing.T, first uint64, count int) {
	r, clock := replay(t, &memoryLog{keep: -1}, home.DefaultConfig()), &simClock{at: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}
	r.Now = clock.now
	setUp := &simulation{rig: r}
	must.Get(command(setUp, introduce, hostAndLogin{host: "box", login: "owner"}))(t)
	must.Get(command(setUp, createAgent, bus.Agent{Name: "script"}))(t)
	for seed := first; seed < first+uint64(count); seed++ {
		hosted, history := historyOf(seed)
		if _, err := simulate(r, clock, hosted, history); err != nil {
			script, err := shrink(r, clock, hosted, history)
			t.Fatalf("seed %d: %v:\n  %s", seed, err, strings.Join(script, "\n  "))
		}
	}
}
