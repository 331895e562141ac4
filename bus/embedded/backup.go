package embedded

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/nats-io/nats-server/v2/server"

	"supercode/bus"
	"supercode/bus/embedded/fsck"
	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

// A backup is a gzipped tar which begins with a manifest. It goes on with the files of home.Kept, and
// a snapshot of each stream in numbered parts. One of format 1 has the streams' own files instead.
const (
	manifestFile = "supercode-backup.json"
	snapshotsDir = "snapshots"
	partSize     = 1 << 20
)

type manifest struct {
	Format int        `json:"format"`
	Events uint64     `json:"events"`
	Lost   fsck.Spans `json:"lost,omitempty"`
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
	contents, err := s.log.writeBackup(ctx, file)
	if err != nil {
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

func (l *Log) writeBackup(ctx context.Context, file *renameio.PendingFile) (contents manifest, _ error) {
	dir := l.store.home
	if err := fsck.Verify(dir); err != nil {
		return contents, err
	}
	events, err := l.snapshot(ctx)
	if err != nil {
		return contents, err
	}
	defer events.Close()
	contents = manifest{Format: bus.LogFormat, Events: events.state.LastSeq, Lost: l.store.lost}
	text, err := json.Marshal(contents)
	if err != nil {
		return contents, err
	}
	compressed, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // the level is valid
	a := archiver{ctx: ctx, home: dir, tar: tar.NewWriter(compressed), room: home.Dir(filepath.Dir(file.Name()))}
	if err := a.add(manifestFile, text); err != nil {
		return contents, err
	}
	// These come first: what an event refers to is there before it, and may be removed soon after.
	for _, name := range home.Kept() {
		if err := a.addTree(dir.Path(name)); err != nil {
			return contents, err
		}
	}
	if err := a.addSnapshot(events); err != nil {
		return contents, err
	}
	if err := a.addTurns(l.store); err != nil {
		return contents, err
	}
	return contents, errors.Join(a.tar.Close(), compressed.Close())
}

// snapshot begins between two appends, so that it ends with an event that is on disk.
func (l *Log) snapshot(ctx context.Context) (*snapshot, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.resolve(ctx); err != nil {
		return nil, err
	}
	return l.store.snapshot(ctx, streams.Events, false)
}

func (a archiver) addTurns(from *store) error {
	turns, err := from.snapshot(a.ctx, streams.Turns, false)
	if server.IsNatsErr(err, server.JSStreamNotFoundErr) { // the daemon has said why
		return nil
	}
	if err != nil {
		return err
	}
	defer turns.Close()
	return a.addSnapshot(turns)
}

// addSnapshot writes in parts, since a tar entry needs its size beforehand.
func (a archiver) addSnapshot(from *snapshot) error {
	parts := bufio.NewWriterSize(&partWriter{archive: a, stream: from.stream}, partSize)
	if err := from.copyTo(parts, nil); err != nil {
		return err
	}
	return parts.Flush()
}

// partWriter makes an entry of each write.
type partWriter struct {
	archive archiver
	stream  string
	parts   int
}

func (w *partWriter) Write(data []byte) (int, error) {
	w.parts++
	if err := w.archive.add(fmt.Sprintf("%s/%s/%08d", snapshotsDir, w.stream, w.parts), data); err != nil {
		return 0, err
	}
	return len(data), nil
}

// addTree copies a file, or the files under a directory. One that has gone meanwhile is left out.
func (a archiver) addTree(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && (entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink) {
			if data, err = os.ReadFile(path); err == nil {
				return a.add(strings.TrimPrefix(path, string(a.home)+"/"), data)
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

func (a archiver) add(name string, data []byte) error {
	if err := errors.Join(a.ctx.Err(), a.room.CheckRoom(len(data))); err != nil {
		return err
	}
	if err := a.tar.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(data)), ModTime: time.Now()}); err != nil {
		return err
	}
	_, err := a.tar.Write(data)
	return err
}
