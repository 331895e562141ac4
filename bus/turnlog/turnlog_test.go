package turnlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/embedded"
	"supercode/bus/sys/home"
)

// rig is a log over a real store, which can be stopped and started again.
type rig struct {
	*Log
	t       testing.TB
	ctx     context.Context
	options embedded.Options
	server  *embedded.Server
}

func newRig(t testing.TB, maxBytes int64) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx, options: embedded.Options{Home: home.Dir(t.TempDir()), TurnsMaxBytes: maxBytes}}
	r.start()
	t.Cleanup(r.stop)
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) start() {
	var err error
	r.server, err = embedded.Start(r.options)
	r.check(err)
	conn, err := r.server.Connect("turns")
	r.check(err)
	r.Log, err = Open(conn, r.options.Home)
	r.check(err)
}

func (r *rig) stop() {
	r.Close()
	r.server.Close()
}

// crash leaves the counter of "worker" as it is now, as a kill would, or as written in another boot.
func (r *rig) crash(powerLoss bool) {
	path := r.home.Path(countersDir, "worker")
	text, err := os.ReadFile(path)
	r.check(err)
	if powerLoss {
		text = []byte(strings.Replace(string(text), r.boot, "earlier-boot", 1))
	}
	r.stop()
	r.check(os.WriteFile(path, text, 0o600))
	r.start()
}

// say appends outputs that each hold the number that they should get.
func (r *rig) say(mailbox string, n, size int) {
	for range n {
		r.Append(mailbox, bus.Output{Kind: bus.TextDelta, Text: fmt.Sprintf("%-*d", size, r.Last(mailbox)+1)})
	}
}

func numbered(out bus.Output, seq uint64) bool {
	return out.Seq == seq && strings.TrimSpace(out.Text) == strconv.FormatUint(seq, 10)
}

// follow reads densely from after up to last, calling pause after each, and gives how far it got.
func (r *rig) follow(after, last uint64, pause func()) (uint64, error) {
	for out, err := range r.Follow(r.ctx, "worker", after) {
		if err != nil {
			return after, err
		}
		if !numbered(out, after+1) {
			return after, fmt.Errorf("after %d came %d, %.20q", after, out.Seq, out.Text)
		}
		if after++; after == last {
			break
		}
		if pause != nil {
			pause()
		}
	}
	return after, nil
}

func (r *rig) wantFollow(after, last uint64, want error) {
	r.t.Helper()
	stop := last
	if want != nil {
		stop = 0
	}
	if reached, err := r.follow(after, stop, nil); reached != last || !errors.Is(err, want) {
		r.t.Fatalf("from %d: reached %d, %v; want %d, %v", after, reached, err, last, want)
	}
}

// history pages back to the beginning, and gives every number.
func (r *rig) history(limit int) (all []uint64, truncated bool) {
	r.t.Helper()
	for before, older := uint64(0), true; older; {
		var page []bus.Output
		var err error
		page, older, truncated, err = r.Before(r.ctx, "worker", before, limit)
		r.check(err)
		if older && (len(page) != limit || truncated) {
			r.t.Fatalf("below %d: %d outputs, truncated %v, and yet older ones", before, len(page), truncated)
		}
		var numbers []uint64
		for _, out := range page {
			if !numbered(out, out.Seq) {
				r.t.Fatalf("output %d holds %.20q", out.Seq, out.Text)
			}
			numbers = append(numbers, out.Seq)
		}
		if all = append(numbers, all...); len(all) > 0 {
			before = all[0]
		}
	}
	return all, truncated
}

func TestFollowersMissNothingAndSlowNobody(t *testing.T) {
	const total = 3 * recentOutputs
	r := newRig(t, 0)
	r.say("worker", 10, 0)
	written, stalled := make(chan struct{}), make(chan struct{})
	var readers sync.WaitGroup
	for _, pause := range []func(){nil, nil, sync.OnceFunc(func() { close(stalled); <-written })} {
		readers.Go(func() {
			if _, err := r.follow(3, total, pause); err != nil {
				t.Error(err)
			}
		})
	}
	<-stalled
	for range total - 10 {
		r.say("worker", 1, 0)
		r.say("worker-2", 1, 0)
	}
	if f, _ := r.feed("worker"); len(f.recent) > recentOutputs {
		t.Errorf("%d outputs are held for a stalled reader", len(f.recent))
	}
	close(written)
	readers.Wait()
	r.wantFollow(total+1, total+1, ErrCursor)
	if _, err := r.follow(total-2, 0, sync.OnceFunc(r.Close)); !errors.Is(err, ErrClosed) {
		t.Fatalf("after Close: %v", err)
	}
}

func TestAnyPage(t *testing.T) {
	const total = 3*chunkLength + 5
	r := newRig(t, 0)
	if all, truncated := r.history(10); all != nil || truncated {
		t.Fatalf("no output gave %v, truncated %v", all, truncated)
	}
	r.say("worker", total, 0)
	random := rand.New(rand.NewPCG(1, 2))
	near := func() int { return max(random.IntN(5)*chunkLength+random.IntN(5)-2, 1) }
	for range 60 {
		before, limit := near(), near()
		page, older, truncated, err := r.Before(r.ctx, "worker", uint64(before), limit)
		r.check(err)
		end := min(before, total+1)
		first := max(end-limit, 1)
		if len(page) != end-first || older != (first > 1) || truncated {
			t.Fatalf("%d below %d: %d outputs, older %v, truncated %v", limit, before, len(page), older, truncated)
		}
		for i, out := range page {
			if !numbered(out, uint64(first+i)) {
				t.Fatalf("%d below %d: output %d is %+v", limit, before, i, out)
			}
		}
	}
}

func TestNumbersAcrossRestarts(t *testing.T) {
	r := newRig(t, 0)
	r.say("worker", 5, 0)
	r.stop()
	r.start()
	r.boot = "later-boot"
	r.say("worker", 5, 0)
	r.wantFollow(0, 10, nil)

	r.stop()
	r.start()
	r.say("worker", 5, 0)
	r.crash(false)
	r.say("worker", 5, 0)
	r.wantFollow(0, 20, nil) // the kill lost nothing

	// Two outputs get numbers, as a live reader would see them, and never reach the stream.
	f, _ := r.feed("worker")
	for range 2 {
		_, err := f.counter.next()
		r.check(err)
	}
	r.crash(false)
	r.say("worker", 3, 0)
	r.wantFollow(18, 20, ErrCursor)
	r.wantFollow(22, 25, nil)

	r.crash(true)
	resumed := r.Last("worker")
	if resumed < reservation {
		t.Fatalf("after a power loss the numbers go on from %d", resumed)
	}
	r.say("worker", 2, 0)
	r.wantFollow(23, 25, ErrCursor)
	r.wantFollow(resumed, resumed+2, nil)
	all, truncated := r.history(4)
	if want := fmt.Sprint([]uint64{19, 20, 23, 24, 25, resumed + 1, resumed + 2}); len(all) != 25 || fmt.Sprint(all[18:]) != want || truncated {
		t.Fatalf("history is %v, truncated %v", all, truncated)
	}

	r.stop()
	r.check(os.RemoveAll(r.home.Path(countersDir)))
	r.start()
	if last := r.Last("worker"); last != resumed+2 {
		t.Fatalf("without its counter the last is %d", last)
	}
}

func TestAnEndedRuntimeKeepsNoFileOpen(t *testing.T) {
	r := newRig(t, 0)
	r.say("worker", 2, 10)
	file := r.feeds["worker"].counter.file
	r.Append("worker", bus.Output{Kind: bus.RuntimeEnded})
	if _, err := file.Stat(); !errors.Is(err, os.ErrClosed) {
		t.Errorf("its counter's file gives %v", err)
	}
	r.say("worker", 2, 10)
	if last := r.Last("worker"); last != 5 {
		t.Errorf("the numbers went on to %d, want 5", last)
	}
	if r.crash(true); r.Last("worker") < 3+reservation {
		t.Errorf("after a power loss the numbers go on from %d, below those that were set aside", r.Last("worker"))
	}
}

func TestOldestOutputIsTrimmed(t *testing.T) {
	r := newRig(t, 0)
	r.stop()
	r.options.TurnsMaxBytes = 100 << 10
	r.start()
	r.say("worker", 1000, 200)
	all, truncated := r.history(100)
	if len(all) < 200 || len(all) > 500 || all[0]+uint64(len(all)) != 1001 || !truncated {
		t.Fatalf("%d outputs from %d, truncated %v", len(all), all[0], truncated)
	}
	r.wantFollow(0, 0, ErrCursor)
	r.wantFollow(all[0]-1, 1000, nil)
}

func TestDamageCostsOnlyOutput(t *testing.T) {
	for name, kept := range map[string]int{"meta.inf": 10, "msgs/1.blk": 0, "msgs/index.db": 10, "msgs": 0} {
		r := newRig(t, 0)
		r.say("worker", 10, 0)
		r.stop()
		path := filepath.Join(r.home.Log(), "jetstream/DAEMON/streams/TURNS", name)
		r.check(errors.Join(os.RemoveAll(path), os.WriteFile(path, []byte(strings.Repeat("damage", 50)), 0o600)))
		r.start()
		r.say("worker", 2, 0)
		if all, truncated := r.history(100); len(all) != kept+2 || all[kept] != 11 || truncated != (kept == 0) {
			t.Errorf("%s: history is %v, truncated %v", name, all, truncated)
		}
	}
}

func TestGiantOutputFits(t *testing.T) {
	r := newRig(t, 0)
	giant := strings.Repeat("é", bus.MaxPayload/2+1)
	tool := &bus.Tool{ID: "call", Input: json.RawMessage(`"` + giant + `"`), Output: giant}
	delta := "x" + giant[:maxText+10]
	r.Append("worker", bus.Output{Kind: bus.ToolEnded, Tool: tool})
	r.Append("worker", bus.Output{Kind: bus.ToolStarted, Tool: &bus.Tool{Input: json.RawMessage(`{"cut`)}})
	r.Append("worker", bus.Output{Kind: bus.ToolStarted, Tool: &bus.Tool{Name: giant}})
	r.Append("worker", bus.Output{Kind: bus.TextDelta, Text: delta})
	page, _, _, err := r.Before(r.ctx, "worker", 0, 10)
	r.check(err)
	if len(page) != 5 {
		t.Fatalf("%d outputs", len(page))
	}
	if kept := page[0].Tool; kept.ID != "call" || !strings.HasSuffix(kept.Output, "more bytes were not kept]") || len(kept.Input) > 2*maxTool || tool.Output != giant {
		t.Errorf("the tool's output has %d bytes, and its input %d", len(kept.Output), len(kept.Input))
	}
	if input := string(page[1].Tool.Input); input != `{"clipped":"{\"cut"}` || page[2].Tool == nil {
		t.Errorf("broken input became %s, and a giant name %+v", input, page[2])
	}
	if page[3].Text+page[4].Text != delta {
		t.Error("the pieces of a delta do not add up to it")
	}
}

func BenchmarkPage(b *testing.B) {
	for _, length := range []int{500, 200_000} {
		r := newRig(b, 0)
		r.say("worker", length, 100)
		b.Run(strconv.Itoa(length), func(b *testing.B) {
			for b.Loop() {
				if page, _, _, err := r.Before(r.ctx, "worker", 0, 200); len(page) != 200 {
					b.Fatal(len(page), err)
				}
			}
		})
	}
}

func BenchmarkAppend(b *testing.B) {
	r := newRig(b, 0)
	for b.Loop() {
		r.Append("worker", bus.Output{Kind: bus.TextDelta, Text: "a few words"})
	}
}
