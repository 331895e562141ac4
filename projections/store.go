// Package projections owns the Pebble store that answers every query. It is
// derived from the log by one Apply, and may be deleted and rebuilt at any time.
package projections

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"supercode/bus"
	"supercode/bus/sys/connlimit"
)

// Format is the version of the keys and records. A store of any other is rebuilt.
const Format = 8

// The bounds of Pebble's memory. It takes none before it has a use for it.
const (
	memTableSize   = 8 << 20
	blockCacheSize = 8 << 20
)

// damagedMark is the file that tells the next Open to rebuild.
const damagedMark = "DAMAGED"

// ErrDamaged is the failure of a read that met a corrupt file.
var ErrDamaged = fmt.Errorf("the projections are damaged, so %w", bus.ErrRestarting)

// Store is the projections. Any goroutine may Query it; only the writer may Begin.
type Store struct {
	db      *pebble.DB
	cache   rowCache
	dir     string
	damaged chan struct{}
	once    sync.Once
}

// Origin says which log a store must have been derived from.
type Origin struct {
	Log  string // its id
	Last uint64 // its last event
}

type stamp struct {
	Format int    `json:"format"`
	Log    string `json:"log"`
	Layout uint32 `json:"layout"` // a checksum of the packed records' fields
}

// Open opens the store in dir. One that is damaged, of another format, or not
// derived from a prefix of that log is replaced by an empty one, to be caught up.
func Open(dir string, origin Origin) (*Store, error) {
	store, err := open(dir, origin)
	if err == nil {
		return store, nil
	}
	slog.Warn("rebuilding the projections", "reason", err.Error()) // without Pebble's stack trace
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	return open(dir, origin)
}

func open(dir string, origin Origin) (*Store, error) {
	if _, err := os.Stat(filepath.Join(dir, damagedMark)); !errors.Is(err, fs.ErrNotExist) {
		return nil, ErrDamaged
	}
	s := &Store{dir: dir, damaged: make(chan struct{})}
	options := &pebble.Options{
		// The log is the write-ahead log: after a crash, Position says where to replay from.
		DisableWAL: true,
		// Pebble takes its memtables, of which there are often three, out of the cache's size.
		CacheSize:    3*memTableSize + blockCacheSize,
		MemTableSize: memTableSize,
		MaxOpenFiles: min(1000, connlimit.FileLimit()/4),
		// Ids are random, so each compaction rewrites their whole table. It waits for four flushes, not two; more would slow reads.
		L0CompactionThreshold: 8,
		L0StopWritesThreshold: 32,
		FormatMajorVersion:    pebble.FormatNewest,
		Logger:                logger{},
		EventListener: &pebble.EventListener{
			DataCorruption:    func(pebble.DataCorruptionInfo) { s.markDamaged() },
			PossibleAPIMisuse: s.checkSingleDelete,
		},
	}
	options.Experimental.CompactionScheduler = &scheduler{}
	options.Experimental.SpanPolicyFunc = splitFiles
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	var err error
	s.db, err = pebble.Open(dir, options)
	if err != nil {
		return nil, err
	}
	if err := s.check(origin); err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	return s, nil
}

// splitFiles gives the messages and their bodies files of their own. They are most of
// the store, and new ones lie after the old, so Pebble then moves those files and need not rewrite them.
func splitFiles(first []byte) (_ pebble.SpanPolicy, end []byte, _ error) {
	for _, bound := range []key{allMail, allBodies} {
		if key(first) < bound {
			return pebble.SpanPolicy{}, []byte(bound), nil
		}
	}
	return pebble.SpanPolicy{}, nil, nil
}

func (s *Store) check(origin Origin) error {
	tx := s.Begin()
	defer tx.Close()
	want := stamp{Format: Format, Log: origin.Log}
	want.Layout = crc32.ChecksumIEEE([]byte(layout(reflect.TypeFor[Mail]()) + layout(reflect.TypeFor[Mailbox]())))
	found, stamped := load[stamp](tx.View, stampKey)
	switch position := tx.Position(); {
	case tx.err != nil:
		return tx.err
	case stamped && found != want:
		return fmt.Errorf("they are stamped %+v, not %+v", found, want)
	case position > origin.Last:
		return fmt.Errorf("they reach event %d, but the log ends at %d", position, origin.Last)
	case stamped:
		return nil
	}
	save(tx, stampKey, want)
	return tx.Commit()
}

// Damaged is closed once a read has met a corrupt file. The next Open then starts from nothing.
func (s *Store) Damaged() <-chan struct{} { return s.damaged }

// isDamage tells a file that is not as it was written from a passing failure, such as a lack of descriptors.
func isDamage(err error) bool {
	return pebble.IsCorruptionError(err) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) || errors.Is(err, syscall.EIO)
}

func (s *Store) markDamaged() {
	s.once.Do(func() {
		if err := os.WriteFile(filepath.Join(s.dir, damagedMark), nil, 0o600); err != nil {
			slog.Error("the projections could not be marked as damaged", "error", err)
		}
		close(s.damaged)
	})
}

// Close writes out what is in memory, which spares the next start a replay.
func (s *Store) Close() error {
	flushed, err := s.db.AsyncFlush()
	if err == nil {
		// On a full disk Pebble retries a flush for ever.
		select {
		case <-flushed:
		case <-time.After(2 * time.Second):
		}
	}
	return errors.Join(err, s.db.Close())
}

// logger keeps Pebble's routine reports out of the daemon's diagnostics.
type logger struct{}

func (logger) Infof(string, ...any) {}

func (logger) Errorf(format string, args ...any) {
	slog.Error("pebble: " + fmt.Sprintf(format, args...))
}

func (l logger) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	os.Exit(1)
}
