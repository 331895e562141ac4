package embedded

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"github.com/nats-io/nats-server/v2/server"

	"supercode/bus"
	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

// A backup is a gzipped tar of part of a home, which begins with a manifest.
const manifestFile = "supercode-backup.json"

type manifest struct {
	Format int    `json:"format"`
	Events uint64 `json:"events"`
	Lost   spans  `json:"lost,omitempty"`
}

// Backup writes the log as it is now, TURNS and home.Kept to a new private file,
// without holding up appends. Every event is checked on its way.
func (s *Server) Backup(ctx context.Context, path string) (bus.Backup, error) {
	if !filepath.IsAbs(path) {
		return bus.Backup{}, bus.Errorf(bus.Invalid, "the backup's path must be absolute, and %q is not", path)
	}
	if _, err := os.Lstat(path); err == nil {
		return bus.Backup{}, bus.Errorf(bus.Invalid, "%s exists already; give the backup a new name", path)
	}
	// The temporary file is beside the backup, so that it is on the disk that the owner chose.
	file, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return bus.Backup{}, bus.Errorf(bus.Invalid, "the backup cannot be written in %s: %v", filepath.Dir(path), errors.Unwrap(err))
	}
	defer file.Cleanup() //nolint:errcheck // nothing more can be done about it
	contents := manifest{Format: bus.LogFormat, Events: s.log.Last(), Lost: s.log.lost}
	if err := writeBackup(ctx, file, s.home, contents); err != nil {
		return bus.Backup{}, fmt.Errorf("no backup was made: %w", err)
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if err == nil {
		err = home.Sync(filepath.Dir(path))
	}
	return bus.Backup{Path: path, Events: contents.Events, Bytes: size}, err
}

// archiver copies a home's files into a backup.
type archiver struct {
	ctx  context.Context
	home home.Dir
	tar  *tar.Writer
	room home.Dir // the directory that is written to
}

func writeBackup(ctx context.Context, file *renameio.PendingFile, dir home.Dir, contents manifest) error {
	compressed, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // the level is valid
	a := archiver{ctx: ctx, home: dir, tar: tar.NewWriter(compressed), room: home.Dir(filepath.Dir(file.Name()))}
	text, err := json.Marshal(contents)
	if err != nil {
		return err
	}
	if err := a.add(dir.Path(manifestFile), text); err != nil {
		return err
	}
	// These come first: what an event refers to is there before it, and may be removed soon after.
	for _, name := range home.Kept() {
		if err := a.addTree(dir.Path(name)); err != nil {
			return err
		}
	}
	if err := a.addEvents(contents); err != nil {
		return err
	}
	if err := a.addTurns(); err != nil {
		return err
	}
	return errors.Join(a.tar.Close(), compressed.Close())
}

func (a archiver) addEvents(contents manifest) error {
	if _, sound := readFormat(a.home); !sound {
		return &DamageError{Home: a.home, Cause: causeSettings}
	}
	indexes, err := a.addSettings(streams.Events)
	if err != nil {
		return err
	}
	var present spans
	for _, index := range indexes {
		path := blockPath(a.home, streams.Events, index)
		block, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		block, events := soundEvents(index, block, contents.Events)
		if len(events) == 0 {
			continue
		}
		if err := a.add(path, block); err != nil {
			return err
		}
		present = append(present, events...)
	}
	if missing := contents.Lost.absent(present.absent(between(1, contents.Events))...); len(missing) > 0 {
		forgetBlocks(a.home)
		return &DamageError{Home: a.home, Cause: causeUnreadable, Missing: missing}
	}
	return nil
}

// addTurns copies the blocks as they are. JetStream treats a torn last one as it does after a crash.
func (a archiver) addTurns() error {
	indexes, err := a.addSettings(streams.Turns)
	for _, index := range indexes {
		if err == nil {
			err = a.addTree(blockPath(a.home, streams.Turns, index))
		}
	}
	return err
}

// addSettings copies a stream's settings, and lists its blocks.
func (a archiver) addSettings(stream string) ([]int, error) {
	for _, name := range []string{server.JetStreamMetaFile, server.JetStreamMetaFileSum} {
		if err := a.addTree(streamDir(a.home, stream, name)); err != nil {
			return nil, err
		}
	}
	return blockIndexes(a.home, stream)
}

// addTree copies a file, or the files under a directory. One that has gone meanwhile is left out.
func (a archiver) addTree(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && (entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink) {
			if data, err = os.ReadFile(path); err == nil {
				return a.add(path, data)
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

func (a archiver) add(path string, data []byte) error {
	name, err := filepath.Rel(string(a.home), path)
	if err := errors.Join(err, a.ctx.Err(), a.room.CheckRoom(len(data))); err != nil {
		return err
	}
	if err := a.tar.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(data)), ModTime: time.Now()}); err != nil {
		return err
	}
	_, err = a.tar.Write(data)
	return err
}
