package embedded

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	"supercode/bus/embedded/fsck"
	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
	"supercode/scripts/lab/must"
)

// threeBlocks is a closed home with events 1 to 4 in one block, 5 to 8 in the next and 9 to 12 in the last.
func threeBlocks(t *testing.T) home.Dir {
	s := start(t, Options{})
	for range 3 {
		fill(t, s, 1, 4<<20)
		fill(t, s, 3, 10)
	}
	s.Close()
	middle := string(must.Have(os.ReadFile(blockPath(s.home, 2))))
	equal(t, "the middle block", strings.Count(middle, `{"n":`) == 4 && strings.Contains(middle, `{"n":5,`), true)
	return s.home
}

func blockPath(dir home.Dir, index int) string {
	return streams.Path(dir, streams.Events, streams.BlocksDir, fmt.Sprint(index, ".blk"))
}

func copyHome(t *testing.T, from home.Dir) home.Dir {
	to := t.TempDir()
	must.Pass(t, os.CopyFS(to, os.DirFS(string(from))))
	return home.Dir(to)
}

// fingerprint changes with any name or byte in the home.
func fingerprint(t *testing.T, dir home.Dir) string {
	sum := sha256.New()
	must.Pass(t, filepath.WalkDir(string(dir), func(path string, entry fs.DirEntry, err error) error {
		sum.Write([]byte(path))
		if err == nil && entry.Type().IsRegular() {
			sum.Write(must.Have(os.ReadFile(path)))
		}
		return err
	}))
	return hex.EncodeToString(sum.Sum(nil))
}

func edit(t *testing.T, path string, change func([]byte) []byte) {
	must.Pass(t, os.WriteFile(path, change(must.Have(os.ReadFile(path))), 0o600))
}

func spoil(t *testing.T, dir home.Dir, index int, seq uint64) {
	edit(t, blockPath(dir, index), func(block []byte) []byte {
		block[bytes.Index(block, fmt.Appendf(nil, `{"n":%d,`, seq))+2] ^= 1
		return block
	})
}

func wantDamage(t *testing.T, err error, phrase string) {
	t.Helper()
	if _, ok := errors.AsType[*fsck.DamageError](err); !ok {
		t.Fatalf("got %v, want damage", err)
	}
	for _, want := range []string{phrase, "supercode daemon restore FILE", "supercode daemon rebuild --accept-loss"} {
		if !strings.Contains(err.Error(), want) {
			t.Fatalf("%q does not say %q", err, want)
		}
	}
}

func TestDamageIsRefusedUntilAccepted(t *testing.T) {
	whole := threeBlocks(t)
	original := start(t, Options{Home: copyHome(t, whole)}).Log().ID()
	remove := func(names ...string) func(*testing.T, home.Dir) {
		return func(t *testing.T, dir home.Dir) {
			for _, name := range names {
				must.Pass(t, os.RemoveAll(streams.Path(dir, streams.Events, name)))
			}
		}
	}
	for name, c := range map[string]struct {
		damage     func(*testing.T, home.Dir)
		says, left string
	}{
		"changed byte":      {func(t *testing.T, dir home.Dir) { spoil(t, dir, 2, 6) }, "event 6 is missing", "1 to 5, 7 to 13"},
		"changed last byte": {func(t *testing.T, dir home.Dir) { spoil(t, dir, 3, 12) }, "event 12 is missing", "1 to 12"},
		"first block":       {remove("msgs/1.blk"), "events 1 to 4 are missing", "5 to 13"},
		"middle block":      {remove("msgs/2.blk", "msgs/index.db"), "events 5 to 8 are missing", "1 to 4, 9 to 13"},
		"last block":        {remove("msgs/3.blk", "msgs/index.db"), "events 9 to 12 are missing", "1 to 9"},
		"cut tail": {func(t *testing.T, dir home.Dir) {
			edit(t, blockPath(dir, 3), func(block []byte) []byte { return block[:len(block)-5] })
		}, "event 12 is missing", "1 to 12"},
		"settings": {func(t *testing.T, dir home.Dir) {
			edit(t, streams.Path(dir, streams.Events, "meta.inf"), bytes.ToUpper)
		}, "meta.inf", "1 to 13"},
		"directory": {func(t *testing.T, dir home.Dir) { must.Pass(t, os.RemoveAll(dir.Log())) }, "events 1 to 12 are missing", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyHome(t, whole)
			c.damage(t, dir)
			damaged := fingerprint(t, dir)
			_, err := Start(Options{Home: dir})
			wantDamage(t, err, c.says)
			equal(t, "the home after a refusal", fingerprint(t, dir), damaged)

			s := start(t, Options{Home: dir, AcceptLoss: true})
			id := s.Log().ID()
			equal(t, "the id is the whole log's", id == original, false)
			fill(t, s, 1, 10)
			equal(t, "what is left, and one more", replayed(t, s, 0), c.left)
			s.Close()
			s = start(t, Options{Home: dir})
			equal(t, "after a restart", s.Log().ID()+replayed(t, s, 0), id+c.left)
		})
	}
}

func TestDamagedConsumerCostsOnlyConsumers(t *testing.T) {
	s := serve(t, start(t, Options{}))
	fill(t, s, 2, 10)
	must.Have(stockEvents(t, s).CreateConsumer(limited(t), jetstream.ConsumerConfig{Durable: "audit"}))
	s.Close()
	edit(t, streams.Path(s.home, streams.Events, streams.ConsumersDir, "audit", "meta.inf"), func(text []byte) []byte {
		return bytes.Replace(text, []byte("ack_policy"), []byte("ack_polity"), 1)
	})
	_, err := Start(Options{Home: s.home})
	wantDamage(t, err, "JetStream cannot load it")
	equal(t, "the events", replayed(t, start(t, Options{Home: s.home, AcceptLoss: true}), 0), "1 to 2")
}

func TestBlockThatWasCheckedIsCheckedAgainWhenItChanges(t *testing.T) {
	dir := threeBlocks(t)
	spoil(t, dir, 1, 2)
	_, err := Start(Options{Home: dir})
	wantDamage(t, err, "event 2 is missing")
	start(t, Options{Home: dir, AcceptLoss: true}).Close()
	spoil(t, dir, 1, 3)
	_, err = Start(Options{Home: dir})
	wantDamage(t, err, "event 3 is missing")
}

func TestDamageWhileRunningIsNotServedAsWhole(t *testing.T) {
	s := start(t, Options{Home: threeBlocks(t)})
	spoil(t, s.home, 1, 3)
	path := filepath.Join(t.TempDir(), "backup")
	_, err := s.Backup(limited(t), path)
	wantDamage(t, err, "event 3 is missing")
	equal(t, "files left by a failed backup", len(must.Have(os.ReadDir(filepath.Dir(path)))), 0)
	wantDamage(t, s.Log().Replay(limited(t), 0, func(uint64, []byte) error { return nil }), "event 3 is missing")
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	s := start(t, Options{})
	fill(t, s, 1, 10)
	config := eventsConfig("newer")
	config.Metadata[streams.FormatKey] = "99"
	must.Have(s.log.store.configure(limited(t), "UPDATE", config))
	s.Close()
	newer := fingerprint(t, s.home)
	for _, acceptLoss := range []bool{false, true} {
		if _, err := Start(Options{Home: s.home, AcceptLoss: acceptLoss}); err == nil || !strings.Contains(err.Error(), "newer supercode") {
			t.Fatal(err)
		}
	}
	equal(t, "the home", fingerprint(t, s.home), newer)
}

func TestDamagedTurnsDoNotStopABackup(t *testing.T) {
	for _, outputs := range []int{3, 3000} {
		s, ctx := start(t, Options{}), limited(t)
		fill(t, s, 2, 10)
		js := must.Have(jetstream.New(must.Have(s.Connect("test"))))
		for i := range outputs {
			must.Have(js.Publish(ctx, "turns.worker.0", fmt.Appendf(nil, "output %d %s", outputs-i, bus.RandomHex(500))))
		}
		s.Close()
		edit(t, streams.Path(s.home, streams.Turns, streams.BlocksDir, "1.blk"), func(block []byte) []byte {
			return bytes.Replace(block, []byte("output 2 "), []byte("outpot 2 "), 1)
		})
		path, restored := filepath.Join(t.TempDir(), "backup"), home.Dir(t.TempDir())
		must.Have(start(t, Options{Home: s.home}).Backup(ctx, path))
		must.Pass(t, Restore(restored, path))
		equal(t, "the events", replayed(t, start(t, Options{Home: restored}), 0), "1 to 2")
	}
}
