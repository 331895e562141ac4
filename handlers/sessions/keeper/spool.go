package keeper

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// spillAt is how many bytes a spool holds in memory before it moves them to its file.
	spillAt = 64 << 10
	// memoryLimit is how many it holds while the disk is full, before the harness is made to wait.
	memoryLimit = 4 << 20
	// spillRetry is how often the disk is tried then.
	spillRetry = time.Second
	// chunkSize is the most that one read gives.
	chunkSize = 32 << 10
)

// spool is a stream of bytes, of which the newest are in memory and the rest in a file that has no name.
// A cursor counts its bytes.
type spool struct {
	dir string

	mu     sync.Mutex
	file   *os.File
	memory []byte
	// The file holds the bytes from fileStart to memoryStart.
	fileStart, memoryStart int64
	acknowledged           int64
	failing                bool
	ended                  bool
	cause                  error
	grown                  chan struct{} // closed at the next change
}

func newSpool(dir string) *spool { return &spool{dir: dir, grown: make(chan struct{})} }

// startAt gives an empty spool its first cursor.
func (s *spool) startAt(cursor int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fileStart, s.memoryStart, s.acknowledged = cursor, cursor, cursor
}

// bounds gives the cursors between which it can be read.
func (s *spool) bounds() (acknowledged, last int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.acknowledged, s.last()
}

func (s *spool) last() int64 { return s.memoryStart + int64(len(s.memory)) }

func (s *spool) append(data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.memory = append(s.memory, data...)
	if len(s.memory) > spillAt {
		s.spill()
	}
	s.announce()
}

// finish says that nothing more will come, and why.
func (s *spool) finish(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended, s.cause = true, cause
	s.announce()
}

func (s *spool) announce() {
	close(s.grown)
	s.grown = make(chan struct{})
}

// full reports whether it should be given no more, because the disk still takes nothing.
func (s *spool) full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.memory) > memoryLimit {
		s.spill()
	}
	return len(s.memory) > memoryLimit
}

func (s *spool) spill() {
	err := s.open()
	if err == nil {
		_, err = s.file.WriteAt(s.memory, s.memoryStart-s.fileStart)
	}
	if err == nil {
		s.memoryStart, s.memory = s.last(), nil
	} else if !s.failing {
		slog.Warn("a keeper cannot write its harness's output to disk", "error", err)
	}
	s.failing = err != nil
}

func (s *spool) open() (err error) {
	if s.file != nil {
		return nil
	}
	s.file, err = os.CreateTemp(s.dir, "spool")
	if err != nil {
		return err
	}
	return os.Remove(s.file.Name())
}

// acknowledge lets go of what comes before the cursor. The file goes once none of it is needed.
func (s *spool) acknowledge(cursor int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.acknowledged = min(max(s.acknowledged, cursor), s.last())
	if s.acknowledged < s.memoryStart {
		return
	}
	s.memory = slices.Clone(s.memory[s.acknowledged-s.memoryStart:])
	s.fileStart, s.memoryStart = s.acknowledged, s.acknowledged
	if s.file != nil {
		s.file.Close()
		s.file = nil
	}
}

// read waits for what follows the cursor: some bytes, or the end.
func (s *spool) read(ctx context.Context, cursor int64) (chunk, error) {
	for {
		next, grown, err := s.following(cursor)
		if err != nil || len(next.Data) > 0 || next.Ended {
			return next, err
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return chunk{}, ctx.Err()
		}
	}
}

func (s *spool) following(cursor int64) (next chunk, grown <-chan struct{}, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case cursor < s.acknowledged || cursor > s.last():
		err = fmt.Errorf("the cursor %d is not between %d and %d", cursor, s.acknowledged, s.last())
	case cursor < s.memoryStart:
		next.Data = make([]byte, min(chunkSize, s.memoryStart-cursor))
		if _, err = s.file.ReadAt(next.Data, cursor-s.fileStart); err != nil {
			err = errors.Join(errors.New("the spool cannot be read"), err)
		}
	case cursor < s.last():
		rest := s.memory[cursor-s.memoryStart:]
		next.Data = slices.Clone(rest[:min(chunkSize, len(rest))])
	default:
		next.Ended, next.Err = s.ended, failureOf(s.cause)
	}
	return next, s.grown, err
}
