package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"golang.org/x/sync/errgroup"

	"supercode/bus"
	"supercode/bus/embedded/fsck"
	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

// A rewrite replaces a stream by a copy with other settings or edited messages, which JetStream cannot
// do in place. The copy keeps sequence numbers, subjects, headers, times and consumers.
//
//  1. A snapshot of the stream is loaded into a store in the work directory, and synced.
//  2. With JetStream closed, the stream's directory moves into the work directory.
//  3. The copy's moves to where that was.
//  4. The work directory is removed.
//
// Step 2 commits it. After a crash, finishRewrite goes on from there, or drops a copy that did not get so far.

// rewriteDir is the work directory. It is within the log, so that a restore sets it aside too.
func rewriteDir(dir home.Dir) home.Dir { return home.Dir(filepath.Join(dir.Log(), "rewriting")) }

// rewrite is for a store that nothing appends to. It gives EVENTS as it then is.
func (s *store) rewrite(ctx context.Context, doing string, config server.StreamConfig, edit Edit) (*server.StreamInfo, error) {
	if err := s.copyStream(ctx, doing, config, edit); err != nil {
		return nil, errors.Join(err, os.RemoveAll(string(rewriteDir(s.home))))
	}
	return s.reopen(ctx, fsck.RaiseFormat, func(dir home.Dir) error { return retireStream(dir, config.Name) }, finishRewrite)
}

// copyStream is step 1.
func (s *store) copyStream(ctx context.Context, doing string, config server.StreamConfig, edit Edit) error {
	if config.Name == streams.Events {
		if err := fsck.Verify(s.home); err != nil {
			return err
		}
	}
	original, err := s.snapshot(ctx, config.Name, true)
	if err != nil {
		return err
	}
	defer original.Close()
	if err := s.home.CheckLastRoom(int(original.state.Bytes)); err != nil {
		return err
	}
	reported := time.Now()
	editAndReport := func(m Message) ([]byte, error) {
		if time.Since(reported) > time.Second/2 {
			reported = time.Now()
			s.progress(fmt.Sprintf("%s: %d of %d", doing, m.Seq, original.state.LastSeq))
		}
		if edit == nil {
			return m.Data, nil
		}
		return edit(m)
	}
	from, to := io.Pipe()
	var reading errgroup.Group
	reading.Go(func() error {
		err := original.copyTo(to, editAndReport)
		to.CloseWithError(err)
		return err
	})
	work := rewriteDir(s.home)
	err = loadSnapshot(work, config, from)
	if err == nil {
		_, err = io.Copy(io.Discard, from) // the loader stops at the archive's last entry
	}
	from.CloseWithError(err)
	if err := cmp.Or(reading.Wait(), err); err != nil {
		return err
	}
	if config.Name == streams.Events {
		err = verify(work, manifest{Format: bus.LogFormat, Events: original.state.LastSeq, Lost: s.lost})
	} else {
		err = syncTree(string(work))
	}
	if err != nil {
		return fmt.Errorf("the copy cannot be used: %w", err)
	}
	return home.Sync(s.home.Log())
}

// retireStream is step 2.
func retireStream(dir home.Dir, stream string) error {
	return move(streams.Path(dir, stream), rewriteDir(dir).Path(stream))
}

// finishRewrite is steps 3 and 4, for whatever state a rewrite was left in.
func finishRewrite(dir home.Dir) error {
	work := rewriteDir(dir)
	for _, stream := range []string{streams.Events, streams.Turns} {
		_, notRetired := os.Lstat(work.Path(stream))
		if _, err := os.Lstat(streams.Path(dir, stream)); notRetired == nil && errors.Is(err, fs.ErrNotExist) {
			if err := move(streams.Path(work, stream), streams.Path(dir, stream)); err != nil {
				return err
			}
		}
	}
	if _, err := os.Lstat(string(work)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	fsck.Distrust(dir)
	return errors.Join(os.RemoveAll(string(work)), home.Sync(dir.Log()))
}

// move is a durable rename.
func move(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(home.Sync(filepath.Dir(to)), home.Sync(filepath.Dir(from)))
}
