package embedded

import (
	"errors"
	"os"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/internal/streams"
	"supercode/scripts/lab/must"
)

// JetStream may write its index between an append's writes and their fsync, and a power loss keep only the index.
// Nobody was told of those events, but that cannot be told from a disk that lost what it had synced.
func TestAnIndexAheadOfTheSyncedLogIsRefusedAndCanBeAccepted(t *testing.T) {
	for name, torn := range map[string]int64{"nothing of the append is left": 0, "part of an event is left": 20} {
		t.Run(name, func(t *testing.T) {
			s := start(t, Options{})
			fill(t, s, 3, 10)
			path := blockPath(s.home, streams.Events, 1)
			synced := must.Have(os.Stat(path)).Size()
			fill(t, s, 5, 10)
			s.Close()
			must.Have(os.Stat(streamDir(s.home, streams.Events, blocksDir, indexFile)))
			must.Pass(t, os.Truncate(path, synced+torn))
			must.Pass(t, resetMark(s.home, 3))

			_, err := Start(Options{Home: s.home})
			wantDamage(t, err, "3 of its 8 events")
			s = start(t, Options{Home: s.home, AcceptLoss: true})
			equal(t, "the synced events", replayed(t, s, 0), "1 to 3")
			fill(t, s, 1, 10)
			all := replayed(t, s, 0)
			s.Close()
			equal(t, "after a restart", replayed(t, start(t, Options{Home: s.home}), 0), all)
		})
	}
}

// No test can have the system drop what it failed to write, so this one looks at whether the file is written again.
func TestEventsNotKnownToBeSyncedAreWrittenAgain(t *testing.T) {
	s := start(t, Options{})
	fill(t, s, 8, 10)
	s.Close()
	path, past := blockPath(s.home, streams.Events, 1), time.Unix(1e9, 0)
	before := string(must.Have(os.ReadFile(path)))
	for synced, want := range map[uint64]bool{0: true, 7: true, 8: false} {
		must.Pass(t, resetMark(s.home, synced))
		must.Pass(t, os.Chtimes(path, past, past))
		start(t, Options{Home: s.home}).Close()
		if written := !must.Have(os.Stat(path)).ModTime().Equal(past); written != want {
			t.Errorf("with %d of 8 events synced, the block was written again: %t", synced, written)
		}
		equal(t, "the block", string(must.Have(os.ReadFile(path))), before)
	}
}

func TestAFailedFsyncIsNoSuccessAndTheLogGoesOn(t *testing.T) {
	s := start(t, Options{})
	fill(t, s, 3, 10)
	s.log.tail.close()
	err := s.Log().Append(limited(t), 3, records(3, 5, 10))
	if _, certain := errors.AsType[*bus.Error](err); err == nil || certain {
		t.Fatalf("got %v, want an outcome that only Replay can tell", err)
	}
	fill(t, s, 1, 10)
	equal(t, "the log", replayed(t, s, 0), "1 to 9")
}
