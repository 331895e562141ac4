package embedded

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"supercode/bus"
	"supercode/bus/embedded/fsck"
	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

const (
	stagingDir  = "restoring"
	maxManifest = 16 << 20
)

// Restore puts a backup in place of the home's log and of the private state that
// it holds, once the whole file has proved sound. What it replaces is kept under
// aside/ in the home. The caller holds the home's lock, so that no daemon starts.
func Restore(dir home.Dir, path string) error {
	if conn, err := dir.Dial(); err == nil {
		conn.Close()
		return bus.Errorf(bus.Busy, "the daemon is running; stop it with `supercode daemon stop`, then restore")
	}
	staged := home.Dir(dir.Path(stagingDir))
	if err := errors.Join(dir.Make(), os.RemoveAll(string(staged)), staged.Make()); err != nil {
		return err
	}
	defer os.RemoveAll(string(staged))
	contents, err := unpack(path, staged)
	if err == nil && contents.Format > 1 {
		err = loadSnapshots(staged)
	}
	if err == nil {
		err = verify(staged, contents)
	}
	if err != nil {
		return bus.Errorf(bus.Invalid, "%s cannot be restored, and nothing was changed: %v", path, err)
	}
	if err := home.WriteFile(dir.Restored(), nil); err != nil {
		return err
	}
	aside := fsck.AsideDir(dir, "replaced")
	if err := swap(dir, staged, aside, contents); err != nil {
		return fmt.Errorf("the restore stopped part of the way; the old log is in place or in %s; run it again: %w", aside, err)
	}
	slog.Info("restored", "from", path, "events", contents.Events, "replaced", aside)
	return nil
}

func unpack(path string, staged home.Dir) (contents manifest, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return contents, err
	}
	defer file.Close()
	notOurs := errors.New("it is not a file that `supercode daemon backup` wrote")
	compressed, err := gzip.NewReader(file)
	if err != nil {
		return contents, notOurs
	}
	archive := tar.NewReader(compressed)
	if header, err := archive.Next(); err != nil || header.Name != manifestFile || json.NewDecoder(io.LimitReader(archive, maxManifest)).Decode(&contents) != nil {
		return contents, notOurs
	}
	if err := fsck.CheckFormat("it", contents.Format); err != nil {
		return contents, err
	}
	for err == nil {
		var header *tar.Header
		if header, err = archive.Next(); err == nil {
			err = extract(header, archive, staged)
		}
	}
	if errors.Is(err, io.EOF) {
		_, err = io.Copy(io.Discard, compressed) // the checksum is at the very end
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it has been cut short")
	}
	return contents, err
}

func extract(header *tar.Header, data io.Reader, staged home.Dir) error {
	if header.Typeflag != tar.TypeReg || !filepath.IsLocal(header.Name) {
		return fmt.Errorf("it holds %q, which has no place in a backup", header.Name)
	}
	path, mode := staged.Path(header.Name), os.O_EXCL
	if strings.HasPrefix(header.Name, snapshotsDir+"/") { // the parts of one file
		path, mode = filepath.Dir(path), os.O_APPEND
	}
	if err := errors.Join(staged.CheckRoom(int(header.Size)), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(file, data)
	return err
}

// loadSnapshots turns the unpacked snapshots into a log.
func loadSnapshots(staged home.Dir) error {
	for _, config := range []server.StreamConfig{eventsConfig(bus.RandomHex(8)), turnsConfig(0)} {
		file, err := os.Open(staged.Path(snapshotsDir, config.Name))
		if errors.Is(err, fs.ErrNotExist) && config.Name == streams.Turns {
			continue
		}
		if err != nil {
			return err
		}
		if err := errors.Join(loadSnapshot(staged, config, file), file.Close()); err != nil {
			return fmt.Errorf("its %s cannot be loaded: %w", config.Name, err)
		}
	}
	return os.RemoveAll(staged.Path(snapshotsDir))
}

// verify checks the unpacked log as a start would, and makes it durable.
func verify(staged home.Dir, contents manifest) error {
	if err := fsck.Reset(staged, contents.Format, contents.Events, contents.Lost); err != nil {
		return err
	}
	err := fsck.Verify(staged)
	if damage, damaged := errors.AsType[*fsck.DamageError](err); damaged {
		return errors.New("its log is damaged: " + damage.Detail())
	}
	if err != nil {
		return err
	}
	return syncTree(string(staged))
}

// swap takes the old log out first and puts the new one in last. In between the
// home has a record and no log, so a start after a crash there refuses.
func swap(dir, staged home.Dir, aside string, contents manifest) error {
	log := filepath.Base(dir.Log())
	if err := os.MkdirAll(aside, 0o700); err != nil {
		return err
	}
	defer os.Remove(aside) // if the home was empty
	setAside := func(name string) error {
		if err := os.Rename(dir.Path(name), filepath.Join(aside, name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := errors.Join(setAside(log), home.Sync(string(dir))); err != nil {
		return err
	}
	if err := fsck.Reset(dir, contents.Format, contents.Events, contents.Lost); err != nil {
		return err
	}
	for _, name := range slices.Concat(home.Kept(), []string{log}) {
		_, err := os.Lstat(staged.Path(name))
		held := err == nil
		// The owner's settings suit any log. Keys and links that the backup never had must not open it.
		if !held && name == home.ConfigFile {
			continue
		}
		if err = setAside(name); err == nil && held {
			err = os.Rename(staged.Path(name), dir.Path(name))
		}
		if err := errors.Join(err, home.Sync(string(dir))); err != nil {
			return err
		}
	}
	return nil
}
