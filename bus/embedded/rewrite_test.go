package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	"supercode/bus/embedded/fsck"
	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
	"supercode/scripts/lab/must"
)

func TestFormatOneStillOpens(t *testing.T) {
	restored := home.Dir(t.TempDir())
	must.Pass(t, Restore(restored, "testdata/format1.backup"))
	for _, dir := range []home.Dir{copyHome(t, "testdata/format1"), restored} {
		s := start(t, Options{Home: dir})
		fill(t, s, 20, 10)
		equal(t, "its events, and a batch", replayed(t, s, 0), "1 to 31")
		equal(t, "deletion is denied", must.Have(s.log.store.info(limited(t), streams.Events)).Config.DenyDelete, false)
		equal(t, "the record's format", strings.Contains(string(must.Have(os.ReadFile(dir.Path("log.json")))), `"format":2`), true)
	}
}

func TestFormatOneWithALossOpens(t *testing.T) {
	dir := copyHome(t, "testdata/format1")
	for _, seq := range []uint64{1, 6, 7} {
		spoil(t, dir, 1, seq)
	}
	start(t, Options{Home: dir, AcceptLoss: true}).Close()
	s := start(t, Options{Home: dir})
	equal(t, "the events", replayed(t, s, 0), "2 to 5, 8 to 11")
	s.Close()

	// The copy has an entry for each gap, and a later loss may leave one of those at the log's end.
	for _, path := range must.Have(filepath.Glob(streams.Path(dir, streams.Events, streams.BlocksDir, "*.blk"))) {
		edit(t, path, func(block []byte) []byte {
			before, _, _ := bytes.Cut(block, []byte(`{"n":8,`))
			return before
		})
	}
	s = start(t, Options{Home: dir, AcceptLoss: true})
	fill(t, s, 1, 10)
	s.Close()
	equal(t, "after another loss", replayed(t, start(t, Options{Home: dir}), 0), "2 to 6")
}

// describe gives all that another process can see of the log.
func describe(t *testing.T, s *Server) (text string) {
	ctx, events := limited(t), stockEvents(t, serve(t, s))
	for seq := range s.Log().Last() {
		event := must.Have(events.GetMsg(ctx, seq+1))
		text += fmt.Sprintln(event.Sequence, event.Subject, event.Time, event.Header, string(event.Data))
	}
	info := must.Have(events.Consumer(ctx, "audit")).CachedInfo()
	return text + fmt.Sprint(s.Log().ID(), info.Config.FilterSubject, info.AckFloor.Stream, info.Delivered.Stream, info.NumAckPending, info.NumPending)
}

func TestARewriteSurvivesACrashAfterEachStep(t *testing.T) {
	s, ctx := serve(t, start(t, Options{})), limited(t)
	fill(t, s, 30, 10)
	consumer := must.Have(stockEvents(t, s).CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: "audit", FilterSubject: "log.mail.>"}))
	for _, acknowledged := range []bool{true, true, false, true} {
		if msg := must.Have(consumer.Next(jetstream.FetchContext(ctx))); acknowledged {
			must.Pass(t, msg.DoubleAck(ctx))
		}
	}
	s.Close()
	want := describe(t, start(t, Options{Home: copyHome(t, s.home)}))
	equal(t, "the consumer", want[strings.LastIndex(want, ">"):], ">2 4 1 26")

	s = start(t, Options{Home: s.home})
	id, _, _ := strings.Cut(s.Log().ID(), "-")
	must.Pass(t, s.log.store.copyStream(ctx, "copying", eventsConfig(id), nil))
	s.Close()
	dir, work := s.home, rewriteDir(s.home)
	check := func(step string, crashed home.Dir) {
		equal(t, "after a crash "+step, describe(t, start(t, Options{Home: crashed})), want)
		_, err := os.Stat(string(rewriteDir(crashed)))
		equal(t, "the work directory is gone", errors.Is(err, os.ErrNotExist), true)
	}
	halfCopied := copyHome(t, dir)
	must.Pass(t, os.Truncate(must.Have(filepath.Glob(streams.Path(rewriteDir(halfCopied), streams.Events, streams.BlocksDir, "*.blk")))[0], 500))
	check("in the copying", halfCopied)
	check("after the copying", copyHome(t, dir))
	must.Pass(t, errors.Join(fsck.RaiseFormat(dir), retireStream(dir, streams.Events)))
	check("with no stream in place", copyHome(t, dir))
	must.Pass(t, move(streams.Path(work, streams.Events), streams.Path(dir, streams.Events)))
	check("with the copy in place", copyHome(t, dir))
	must.Pass(t, os.RemoveAll(work.Path(streams.Events, streams.BlocksDir)))
	check("in the removal", dir)
}

func TestALargeStreamIsReadWholeAfterAReopen(t *testing.T) {
	s, ctx := start(t, Options{}), limited(t)
	fill(t, s, 8, 10)
	// Random text does not compress, so the snapshot takes many chunks.
	grow := func(m Message) ([]byte, error) { return slices.Concat(m.Data, []byte(bus.RandomHex(chunkBytes))), nil }
	for range 2 {
		must.Pass(t, s.Log().Rewrite(ctx, Events, "growing", grow))
	}
	large := 0
	must.Pass(t, s.Log().Scan(ctx, Events, func(m Message) ([]byte, error) {
		if len(m.Data) > 4*chunkBytes {
			large++
		}
		return m.Data, nil
	}))
	equal(t, "the events that were edited twice", large, 8)
}
