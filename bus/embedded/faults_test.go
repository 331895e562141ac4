package embedded

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	"supercode/bus/internal/streams"
	"supercode/scripts/lab/must"
)

func wantRefusal(t *testing.T, err error, phrase string) {
	t.Helper()
	if _, certain := errors.AsType[*bus.Error](err); !certain || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("got %v, want a refusal that says %q", err, phrase)
	}
}

func TestNearlyFullDisk(t *testing.T) {
	s := start(t, Options{})
	fill(t, s, 2, 10)
	s.log.checkRoom = func(int) error { return s.home.CheckRoom(math.MaxInt64 / 2) }
	wantRefusal(t, s.Log().Append(limited(t), 2, records(2, 1, 10)), "nearly full")
	equal(t, "reads", replayed(t, s, 0), "1 to 2")
	s.log.checkRoom = s.home.CheckRoom
	fill(t, s, 1, 10)
	equal(t, "with room again", replayed(t, s, 0), "1 to 3")
}

// limitFiles makes this process's writes past that size fail, as on a full disk.
func limitFiles(t *testing.T, size uint64) (lift func()) {
	var usual syscall.Rlimit
	must.Pass(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	must.Pass(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: usual.Max}))
	lift = func() { must.Pass(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }
	t.Cleanup(lift)
	return lift
}

func TestRecoveryFromAWriteError(t *testing.T) {
	for _, c := range []struct{ records, size int }{{1, 600 << 10}, {2, 300 << 10}, {60, 10 << 10}, {200, 10 << 10}} {
		t.Run(fmt.Sprint(c.records), func(t *testing.T) {
			s := serve(t, start(t, Options{}))
			events := stockEvents(t, s)
			fill(t, s, 1, 600<<10)
			lift := limitFiles(t, 1<<20)
			err := s.Log().Append(limited(t), 1, records(1, c.records, c.size))
			if err == nil {
				t.Fatal("the append succeeded")
			}
			settled := replayed(t, s, 0)
			if _, certain := errors.AsType[*bus.Error](err); certain != (settled == "1") {
				t.Fatalf("after %q the log holds %s", err, settled)
			}
			last := s.Log().Last()
			wantRefusal(t, s.Log().Append(limited(t), last, records(last, 1, 600<<10)), "file too large")
			lift()
			fill(t, s, 40, 10<<10)
			all := fmt.Sprint("1 to ", last+40)
			equal(t, "with room again", replayed(t, s, 0), all)
			next := must.Have(must.Have(events.OrderedConsumer(limited(t), jetstream.OrderedConsumerConfig{})).Next(jetstream.FetchContext(limited(t))))
			equal(t, "what a stock client reads", must.Have(next.Metadata()).NumPending, last+39)
			s.Close()
			equal(t, "after a restart", replayed(t, start(t, Options{Home: s.home}), 0), all)
		})
	}
}

func TestTurnsRecoverFromAWriteError(t *testing.T) {
	s, ctx := start(t, Options{}), limited(t)
	js := must.Have(jetstream.New(must.Have(s.Connect("test"))))
	limitFiles(t, 1<<20)
	must.Have(js.Publish(ctx, "turns.worker.0", make([]byte, 2<<20)))
	// That write fails after its acknowledgement, and only a reopened stream is without it.
	for {
		attempt, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
		_, _ = js.Publish(attempt, "turns.worker.0", []byte("kept"))
		turns, err := js.Stream(attempt, streams.Turns)
		cancel()
		must.Pass(t, ctx.Err())
		if err == nil && turns.CachedInfo().State.Msgs > 0 && turns.CachedInfo().State.Bytes < 1<<20 {
			break
		}
	}
	fill(t, s, 1, 10)
}

// abandonedAtOnce is a context that ends as soon as it has said that it has not.
type abandonedAtOnce struct {
	context.Context
	cancel context.CancelFunc
}

// Err lets an append begin, and abandons it.
func (c abandonedAtOnce) Err() error {
	defer c.cancel()
	return c.Context.Err()
}

func TestReplaySettlesAnAbandonedAppend(t *testing.T) {
	s := start(t, Options{})
	for _, n := range []int{2, 100, 15, 1000} {
		ctx, cancel := context.WithCancel(t.Context())
		last := s.Log().Last()
		err := s.Log().Append(abandonedAtOnce{ctx, cancel}, last, records(last, n, 100))
		if _, certain := errors.AsType[*bus.Error](err); certain {
			t.Fatalf("an append that had begun was refused: %v", err)
		}
		equal(t, fmt.Sprintf("after %v", err), replayed(t, s, last), fmt.Sprint(last+1, " to ", last+uint64(n)))
	}
}
