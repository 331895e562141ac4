package embedded

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"

	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

// tail is the last block of EVENTS, through which the log is synced.
//
// JetStream writes each event to its block before it acknowledges it. It could sync too,
// but only once an event, or through an atomic batch that is staged in a store of its own
// and costs six syncs. Here one fsync covers an append of any length.
type tail struct {
	home  home.Dir
	index int
	file  *os.File // open since before the writes, so that it hears of their errors
}

// find moves to the last block of a store that has just been opened, and syncs it.
func (t *tail) find() error {
	indexes, err := blockIndexes(t.home, streams.Events)
	if err != nil {
		return err
	}
	if len(indexes) == 0 {
		return errors.New("the log has no file")
	}
	if err := t.move(indexes[len(indexes)-1]); err != nil {
		return err
	}
	return t.sync()
}

// sync makes durable all that JetStream has written, in this block and in any that it has begun since.
func (t *tail) sync() error {
	for {
		if err := t.file.Sync(); err != nil {
			return err
		}
		if err := t.move(t.index + 1); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// move opens a block and syncs its name, without which a power loss could take the whole file away.
func (t *tail) move(index int) error {
	path := blockPath(t.home, streams.Events, index)
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	t.close()
	t.index, t.file = index, file
	return home.Sync(filepath.Dir(path))
}

func (t *tail) close() { _ = t.file.Close() } // it may be nil, and was only read

// syncSettings makes durable the settings of the stream or consumer in dir, and the way to them.
func syncSettings(root home.Dir, dir string) error {
	err := errors.Join(home.Sync(filepath.Join(dir, server.JetStreamMetaFile)), home.Sync(filepath.Join(dir, server.JetStreamMetaFileSum)))
	for ; err == nil && dir != string(root); dir = filepath.Dir(dir) {
		err = home.Sync(dir)
	}
	return err
}
