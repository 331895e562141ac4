package history

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"supercode/bus"
	"supercode/bus/embedded"
	"supercode/bus/sys/home"
	"supercode/bus/turnlog"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/state"
)

// rig is a Reader over stated events and a real stream TURNS.
type rig struct {
	*state.State
	t      *testing.T
	reader Reader
}

func newRig(t *testing.T, turnsMaxBytes int64) *rig {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	server := must.Get(embedded.Start(embedded.Options{Home: dir, TurnsMaxBytes: turnsMaxBytes}))(t)
	t.Cleanup(server.Close)
	turns := must.Get(turnlog.Open(must.Get(server.Connect("turns"))(t), dir))(t)
	t.Cleanup(turns.Close)
	r := &rig{State: state.New(t), t: t}
	r.reader = Reader{Store: r.Store, Events: statedEvents{r.State}, Turns: turns}
	return r
}

type statedEvents struct{ *state.State }

func (s statedEvents) Read(_ context.Context, after, through uint64) (records []bus.StreamRecord, _ error) {
	for seq := after + 1; seq <= min(through, after+100); seq++ {
		records = append(records, bus.StreamRecord{Seq: seq, Data: must.Have(bus.Encode(s.Events[seq-1]))})
	}
	return records, nil
}

func (s statedEvents) FirstSince(_ context.Context, since time.Time) (uint64, error) {
	return uint64(slices.IndexFunc(s.Events, func(e bus.Event) bool { return !e.At.Before(since) }) + 1), nil
}

func (r *rig) say(agent string, deltas ...string) {
	for _, delta := range deltas {
		r.reader.Turns.Append(agent, bus.Output{Kind: bus.TextDelta, Turn: "t", Text: delta})
	}
}

func (r *rig) call(agent, command string) {
	r.reader.Turns.Append(agent, bus.Output{Kind: bus.ToolStarted, Turn: "t", Tool: &bus.Tool{Name: "sh", Input: fmt.Appendf(nil, `{"command":%q}`, command)}})
}

func (r *rig) page(caller bus.Caller, q bus.HistoryQuery) bus.HistoryPage {
	r.t.Helper()
	return must.Get(r.reader.Read(r.t.Context(), caller, q))(r.t)
}

// all gives every entry, as "AGENT KIND TEXT".
func (r *rig) all(caller bus.Caller, q bus.HistoryQuery) (lines []string) {
	r.t.Helper()
	for more := true; more; {
		page := r.page(caller, q)
		lines, q.After, more = append(lines, linesOf(page)...), page.Next, page.More
	}
	return lines
}

func linesOf(page bus.HistoryPage) (lines []string) {
	for _, e := range page.Entries {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(e.Agent, " ", e.Kind, " ", e.Text)))
	}
	return lines
}

func (r *rig) want(got []string, want ...string) {
	r.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Errorf("-want +got:\n%.3000s", diff)
	}
}

var owner bus.Caller

func TestASpeechIsOneEntryWhereverAReadingBegins(t *testing.T) {
	r := newRig(t, 0)
	r.Host(bus.Agent{Name: "a"})
	r.Host(bus.Agent{Name: "b"})
	long := slices.Repeat([]string{"é "}, 700)
	r.say("a", "a nee")
	r.say("b", long...)
	first := r.page(owner, bus.HistoryQuery{})
	r.want(linesOf(first), "a created codex", "b created codex")
	r.say("a", "dle")
	r.call("a", "ls")
	r.call("b", "pwd")
	whole := []string{"a said a needle", "a tool sh ls", strings.TrimSpace("b said " + strings.Join(long, "")), "b tool sh pwd"}
	r.want(r.all(owner, bus.HistoryQuery{After: first.Next}), whole...)
	r.want(r.all(owner, bus.HistoryQuery{})[2:], whole...)
	r.want(r.all(owner, bus.HistoryQuery{Grep: "needle", After: first.Next}), whole[0])
}

func TestPagesInEitherDirectionMakeUpTheHistory(t *testing.T) {
	r := newRig(t, 0)
	r.Host(bus.Agent{Name: "a"})
	want := []string{"a created codex"}
	// Each stream has long runs to itself, and the bodies fill more than a page.
	for i := range 2600 {
		text := fmt.Sprint("n", i, " ", strings.Repeat("x", 200))
		if i < 1100 || i%50 == 0 {
			r.Send("owner", "a", text+strings.Repeat("y", 800), nil)
			want = append(want, "owner mail "+text+strings.Repeat("y", 800))
			continue
		}
		r.say("a", text[:2], text[2:])
		r.call("a", text)
		want = append(want, "a said "+text, "a tool sh "+text)
	}
	if !r.page(owner, bus.HistoryQuery{}).More {
		t.Fatal("one page has it all")
	}
	r.want(r.all(owner, bus.HistoryQuery{}), want...)
	for _, last := range []int{333, bus.MaxHistoryPage} {
		var got []string
		for q := (bus.HistoryQuery{Last: last}); ; {
			page := r.page(owner, q)
			if len(page.Entries) > last+1 {
				t.Fatalf("the last %d are %d", last, len(page.Entries))
			}
			got, q.Before = append(linesOf(page), got...), page.Earlier
			if page.Earlier == (bus.HistoryCursor{}) {
				break
			}
		}
		r.want(got, want...)
	}
	r.want(linesOf(r.page(owner, bus.HistoryQuery{Last: 2, Grep: "^n[5-7] ", Excerpt: 4})), "owner mail n6 …", "owner mail n7 …")
}

func TestTimesNamesAndKindsSelect(t *testing.T) {
	r := newRig(t, 0)
	r.Host(bus.Agent{Name: "a"})
	r.Host(bus.Agent{Name: "b"})
	r.call("a", "early")
	must.Get(r.reader.Turns.Extent(t.Context()))(t)
	since := time.Now()
	r.Send("a", "b", "between", nil)
	r.call("b", "middle")
	until := time.Now()
	r.Send("owner", "a", "late", nil)
	r.reader.Turns.Append("a", bus.Output{Kind: bus.Compacted, At: since}) // it waited in a keeper
	r.want(r.all(owner, bus.HistoryQuery{Since: since, Until: until}), "a mail between", "b tool sh middle", "a compacted")
	r.want(r.all(owner, bus.HistoryQuery{Name: "B"}), "b created codex", "a mail between", "b tool sh middle")
	r.want(r.all(owner, bus.HistoryQuery{Kinds: []bus.EntryKind{bus.MailEntry}}), "a mail between", "owner mail late")
	r.want(r.all(owner, bus.HistoryQuery{Since: until.AddDate(400, 0, 0)}))
	r.want(r.all(owner, bus.HistoryQuery{Until: until.AddDate(-400, 0, 0)}))
	r.want(r.all(owner, bus.HistoryQuery{After: bus.HistoryCursor{Events: 999, Turns: 999}}))
}

func TestASessionSeesOnlyItsOwnAndItsWorkers(t *testing.T) {
	r := newRig(t, 0)
	lead, worker := r.Host(bus.Agent{Name: "lead"}), r.Host(bus.Agent{Name: "worker", Parent: "lead"})
	r.Host(bus.Agent{Name: "other"})
	for _, agent := range []string{"lead", "worker", "other"} {
		r.call(agent, "secret of "+agent)
	}
	r.Send("owner", "other", "secret between others", nil)
	r.Send("other", "worker", "secret for the worker", nil)
	r.Send("other", "lead", "secret that is held", &bus.Receipt{State: bus.Held, Guard: bus.PermissionGuard})
	secrets := bus.HistoryQuery{Grep: "secret"}
	r.want(r.all(lead, secrets), "lead tool sh secret of lead", "worker tool sh secret of worker", "other mail secret for the worker")
	r.want(r.all(lead, bus.HistoryQuery{Grep: `for the owner\)|that is held`}))
	r.want(r.all(worker, secrets), "worker tool sh secret of worker", "other mail secret for the worker")
	r.want(r.all(lead, bus.HistoryQuery{Name: "other"}), "other mail secret for the worker", "other mail (held for the owner)")
	r.want(r.all(bus.Caller{LeftBy: &bus.SessionKey{Harness: "codex", ID: "unknown"}}, bus.HistoryQuery{}))
	if got := r.all(owner, secrets); len(got) != 6 {
		t.Errorf("the owner sees %q", got)
	}
}

func TestATurnsLastTextOutlastsItsOutput(t *testing.T) {
	r := newRig(t, 1<<20)
	r.Host(bus.Agent{Name: "a"})
	turn := func(text string) {
		r.Apply(bus.Event{Type: bus.TurnOpened, Mailbox: "a", Turn: &bus.Turn{ID: "t"}})
		r.say("a", text)
		r.reader.Turns.Append("a", bus.Output{Kind: bus.TurnEnded, End: &bus.Turn{}})
		must.Get(r.reader.Turns.Extent(t.Context()))(t)
		r.Apply(bus.Event{Type: bus.TurnClosed, Mailbox: "a", Turn: &bus.Turn{ID: "t", Status: bus.TurnCompleted, Text: text}})
	}
	turn("the old verdict")
	for range 12 {
		r.call("a", strings.Repeat("x", 100_000))
	}
	turn("the new verdict")
	r.want(r.all(owner, bus.HistoryQuery{Grep: "verdict"}), "a said the old verdict", "a said the new verdict")
}

func TestWhatBefallsAMessageAndAnAgent(t *testing.T) {
	r := newRig(t, 0)
	r.Host(bus.Agent{Name: "a"})
	id := r.Send("owner", "a", "job", nil)
	for _, receipt := range []bus.Receipt{
		{State: bus.Held, Reason: "loop"}, {State: bus.Waiting, Released: true}, {State: bus.Handed},
		{State: bus.MailFailed, Reason: "broke"}, {State: bus.Waiting, Retried: true}, {State: bus.MailFailed, Cancelled: true},
	} {
		receipt.ID = id
		r.Apply(bus.Event{Type: bus.MailEvent(receipt.State), Mailbox: "a", Receipt: &receipt})
	}
	r.Apply(bus.Event{Type: bus.MailProgress, Mailbox: "a", Note: &bus.Note{Ask: id, Text: "half"}})
	r.Apply(bus.Event{Type: bus.InputStored, Mailbox: "a", Message: &bus.Message{ID: "p", Kind: bus.Prompt, FromMailbox: "owner", ToMailbox: "a", Body: "go on"}})
	r.Apply(bus.Event{Type: bus.InputEvent(bus.MailFailed), Mailbox: "a", Receipt: &bus.Receipt{ID: "p", State: bus.MailFailed}})
	for _, fact := range []bus.DeliveryFact{
		{Stall: &bus.Stall{Since: time.Now(), LastTool: "make"}}, {Stall: &bus.Stall{}}, {Heard: true}, {Pause: &bus.Paused{}},
		{Setback: &bus.Setback{Kind: bus.LostSessionProblem, ID: "s", Mailbox: "a", Reason: "gone"}},
	} {
		r.Apply(bus.Event{Type: bus.DeliveryChanged, Mailbox: "a", Delivery: &fact})
	}
	r.want(r.all(owner, bus.HistoryQuery{})[1:], "owner mail job", "owner held loop", "owner released", "owner failed broke", "owner retried",
		"owner cancelled", "a progress half", "supercode notice go on", "a stalled make", "a resumed", "a problem gone")
}
