package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
	"supercode/scripts/lab/must"
)

const page = 4096

// interrupted is a home in which events 1 to 23 were synced, and the append after them had been written but not synced.
type interrupted struct {
	dir    home.Dir
	id     string
	synced int // bytes of the block
}

func interrupt(t *testing.T, count, size int) interrupted {
	s := start(t, Options{})
	fill(t, s, 20, 10)
	fill(t, s, 3, 10)
	synced := must.Have(os.Stat(blockPath(s.home, 1))).Size()
	fill(t, s, count, size)
	s.Close() // which leaves an index that names the last append
	return interrupted{dir: copyHome(t, s.home), id: s.Log().ID(), synced: int(synced)}
}

func setMark(t *testing.T, dir home.Dir, text string) {
	must.Pass(t, os.WriteFile(dir.Path("log.last"), []byte(text), 0o600))
}

// wantUnaidedStart wants the same log, with the synced events and a prefix of the rest, and gives its length.
func (i interrupted) wantUnaidedStart(t *testing.T, dir home.Dir) uint64 {
	t.Helper()
	s := start(t, Options{Home: dir})
	last := s.Log().Last()
	equal(t, "the id", s.Log().ID(), i.id)
	equal(t, "the synced events are kept", last >= 23, true)
	fill(t, s, 1, 10)
	equal(t, "the events", replayed(t, s, 0), fmt.Sprint("1 to ", last+1))
	s.Close()
	s = start(t, Options{Home: dir})
	equal(t, "after a restart", replayed(t, s, 0), fmt.Sprint("1 to ", last+1))
	s.Close()
	return last
}

func TestAnyPagesOfTheLastAppendMayBeLost(t *testing.T) {
	for _, count := range []int{1, 60} {
		whole := interrupt(t, count, 30_000/count)
		for seed := range uint64(12) {
			t.Run(fmt.Sprint(count, " events, seed ", seed), func(t *testing.T) {
				random, dir := rand.New(rand.NewPCG(seed, 0)), copyHome(t, whole.dir)
				edit(t, blockPath(dir, 1), func(block []byte) []byte {
					if seed%3 == 0 {
						block = block[:whole.synced+random.IntN(len(block)-whole.synced)]
					}
					for range seed % 3 {
						from := random.IntN(len(block)-whole.synced) + whole.synced
						clear(block[max(from/page*page, whole.synced):min(from/page*page+page, len(block))])
					}
					return block
				})
				setMark(t, dir, []string{"23", "20", "", "\x00\x00\x00\x00"}[seed%4])
				equal(t, "the torn append is whole", whole.wantUnaidedStart(t, dir) == uint64(23+count), false)
			})
		}
	}
}

func TestABatchMayLoseAnyOfItsFiles(t *testing.T) {
	whole := interrupt(t, 20, 1<<20)
	for name, lose := range map[string]func(home.Dir) error{
		"all of it, but not its index": func(dir home.Dir) error {
			return errors.Join(os.Truncate(blockPath(dir, 1), int64(whole.synced)), os.Remove(blockPath(dir, 2)), os.Remove(blockPath(dir, 3)))
		},
		"its start":         func(dir home.Dir) error { return os.Truncate(blockPath(dir, 1), int64(whole.synced)) },
		"its middle's name": func(dir home.Dir) error { return os.Remove(blockPath(dir, 2)) },
		"its end's data":    func(dir home.Dir) error { return os.Truncate(blockPath(dir, 3), 0) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyHome(t, whole.dir)
			must.Pass(t, lose(dir))
			setMark(t, dir, "23")
			whole.wantUnaidedStart(t, dir)
		})
	}
}

// However stale the mark is, an event that a later append follows was synced, so its loss is damage.
func TestAHoleBeforeTheLastAppendIsDamage(t *testing.T) {
	for _, count := range []int{1, 60} {
		for _, seq := range []uint64{7, 23} {
			dir := interrupt(t, count, 10).dir
			spoil(t, dir, 1, seq)
			setMark(t, dir, "")
			_, err := Start(Options{Home: dir})
			wantDamage(t, err, fmt.Sprintf("event %d is missing", seq))
		}
	}
}

// Format 1 synced once for many plain events, so a hole may lie before sound ones.
func TestAPowerLossUnderFormatOne(t *testing.T) {
	dir := copyHome(t, "testdata/format1")
	spoil(t, dir, 1, 9)
	setMark(t, dir, "7")
	equal(t, "the events", replayed(t, start(t, Options{Home: dir}), 0), "1 to 8")
}

func TestFilesBesideTheEventsMayBeTorn(t *testing.T) {
	s, ctx := serve(t, start(t, Options{})), limited(t)
	fill(t, s, 23, 10)
	consumer := must.Have(stockEvents(t, s).CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: "audit"}))
	must.Pass(t, must.Have(consumer.Next(jetstream.FetchContext(ctx))).DoubleAck(ctx))
	must.Have(must.Have(jetstream.New(must.Have(s.Connect("test")))).Publish(ctx, "turns.worker.0", []byte("output")))
	s.Close()
	whole := interrupted{dir: s.home, id: s.Log().ID()}
	for _, pattern := range []string{"log/checked.json", "log/*/*/*/*/msgs/index.db", "log/*/*/*/TURNS/meta.*", "log/*/*/*/TURNS/msgs/*.blk", "log/*/*/*/EVENTS/obs/*/*"} {
		paths := must.Have(filepath.Glob(s.home.Path(pattern)))
		equal(t, pattern+" is there", len(paths) > 0, true)
		for _, path := range paths {
			name := must.Have(filepath.Rel(string(s.home), path))
			for _, kept := range []int{0, 1} { // its length, without its data
				t.Run(fmt.Sprint(name, " ", kept), func(t *testing.T) {
					dir := copyHome(t, s.home)
					edit(t, dir.Path(name), func(data []byte) []byte { return make([]byte, kept*len(data)) })
					whole.wantUnaidedStart(t, dir)
				})
			}
		}
	}
}

// No test can have the system drop what it failed to write, so this one looks at whether the file is written again.
func TestEventsNotKnownToBeSyncedAreWrittenAgain(t *testing.T) {
	dir := interrupt(t, 1, 10).dir
	path, past := blockPath(dir, 1), time.Unix(1e9, 0)
	before := must.Have(os.ReadFile(path))
	for mark, want := range map[string]bool{"": true, "23": true, "24": false} {
		setMark(t, dir, mark)
		must.Pass(t, os.Chtimes(path, past, past))
		start(t, Options{Home: dir}).Close()
		equal(t, "written again with the mark at "+mark, !must.Have(os.Stat(path)).ModTime().Equal(past), want)
		equal(t, "the block is as it was", bytes.Equal(must.Have(os.ReadFile(path)), before), true)
	}
}

func TestAStagedBatchIsNotFinished(t *testing.T) {
	whole := interrupt(t, 60, 10)
	staged := streams.Path(whole.dir, streams.Events, "batches", "abcdefgh", streams.BlocksDir)
	must.Pass(t, os.MkdirAll(staged, 0o700))
	must.Pass(t, os.WriteFile(filepath.Join(staged, "1.blk"), make([]byte, page), 0o600))
	edit(t, blockPath(whole.dir, 1), func(block []byte) []byte { return block[:bytes.Index(block, []byte(`{"n":40,`))] })
	setMark(t, whole.dir, "23")
	equal(t, "the log's length", whole.wantUnaidedStart(t, whole.dir), 39)
}
