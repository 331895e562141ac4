package embedded

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
	"supercode/scripts/lab/must"
)

func TestBackupWhileAppendingAndRestore(t *testing.T) {
	s, ctx := start(t, Options{Home: threeBlocks(t)}), limited(t)
	must.Have(must.Have(jetstream.New(must.Have(s.Connect("test")))).Publish(ctx, "turns.worker.0", []byte("output")))
	s.Close()
	spoil(t, s.home, 2, 6)
	s = serve(t, start(t, Options{Home: s.home, AcceptLoss: true}))
	saved := must.Have(s.home.SaveEnvironment(home.Environment{Variables: map[string]string{"PATH": "/bin"}}))

	must.Pass(t, os.WriteFile(s.home.Path(home.Links), []byte("{}"), 0o600))

	var appending sync.WaitGroup
	busy, stop := context.WithCancel(ctx)
	appending.Go(func() {
		for n := 1; busy.Err() == nil; n = n%40 + 1 {
			if last := s.Log().Last(); s.Log().Append(ctx, last, records(last, n, 100)) != nil {
				t.Error("an append failed during the backup")
			}
		}
	})
	path := filepath.Join(t.TempDir(), "backup")
	backup, err := s.Backup(ctx, path)
	stop()
	appending.Wait()
	must.Pass(t, err)
	info := must.Have(os.Stat(path))
	equal(t, "the mode", info.Mode(), 0o600)
	equal(t, "the size", info.Size(), backup.Bytes)
	_, err = s.Backup(ctx, path)
	wantRefusal(t, err, "exists already")
	wantRefusal(t, Restore(s.home, path), "daemon is running")
	fill(t, s, 1, 10)
	must.Pass(t, s.home.RemoveEnvironment(saved))
	s.Close()

	for _, dir := range []home.Dir{s.home, home.Dir(filepath.Join(t.TempDir(), "new"))} {
		must.Pass(t, Restore(dir, path))
		restored := start(t, Options{Home: dir})
		equal(t, "the events", replayed(t, restored, 0), fmt.Sprint("1 to 5, 7 to ", backup.Events))
		equal(t, "the id is the old one", restored.Log().ID() == s.Log().ID(), false)
		equal(t, "the saved environment", must.Have(dir.Environment(saved)).Variables["PATH"], "/bin")
		equal(t, "the links", string(must.Have(os.ReadFile(dir.Path(home.Links)))), "{}")
		turns := must.Have(must.Have(jetstream.New(must.Have(restored.Connect("test")))).Stream(ctx, streams.Turns))
		equal(t, "the output", string(must.Have(turns.GetMsg(ctx, 1)).Data), "output")
		fill(t, restored, 1, 10)
	}
	aside := home.Dir(must.Have(filepath.Glob(s.home.Path("aside", "replaced-*")))[0])
	equal(t, "the log that was set aside ends at", start(t, Options{Home: aside, AcceptLoss: true}).Log().Last(), s.Log().Last())
}

// repack gives a sound archive in which change has had its way with each file.
func repack(t *testing.T, backup []byte, change func(*tar.Header, []byte) []byte) []byte {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	from, to := tar.NewReader(must.Have(gzip.NewReader(bytes.NewReader(backup)))), tar.NewWriter(compressed)
	for header, err := from.Next(); err == nil; header, err = from.Next() {
		data := change(header, must.Have(io.ReadAll(from)))
		header.Size = int64(len(data))
		must.Pass(t, to.WriteHeader(header))
		must.Have(to.Write(data))
	}
	must.Pass(t, to.Close())
	must.Pass(t, compressed.Close())
	return out.Bytes()
}

func TestBadBackupChangesNothing(t *testing.T) {
	s := start(t, Options{})
	fill(t, s, 5, 10)
	path := filepath.Join(t.TempDir(), "backup")
	must.Have(s.Backup(limited(t), path))
	s.Close()
	good, before := must.Have(os.ReadFile(path)), fingerprint(t, s.home)
	flipped := slices.Clone(good)
	flipped[len(flipped)-6] ^= 1
	format1 := must.Have(os.ReadFile("testdata/format1.backup"))
	replace := func(backup []byte, old, with string) []byte {
		return repack(t, backup, func(header *tar.Header, data []byte) []byte {
			header.Name = strings.Replace(header.Name, old, with, 1)
			return bytes.Replace(data, []byte(old), []byte(with), 1)
		})
	}
	for says, file := range map[string][]byte{
		"is not a file that": []byte("some notes"),
		"cut short":          good[:len(good)-30],
		"checksum":           flipped,
		"event 3 is missing": replace(format1, `{"n":3,`, `{"n":9,`),
		"newer supercode":    replace(good, `"format":`, `"format":99`),
		"has no place":       replace(good, "snapshots/", "../"),
		"event 6 is missing": replace(good, `"events":5`, `"events":6`),
		"cannot be loaded":   replace(good, "S2sTwO", "S2sTwo"),
	} {
		must.Pass(t, os.WriteFile(path, file, 0o600))
		wantRefusal(t, Restore(s.home, path), says)
		equal(t, "the home", fingerprint(t, s.home), before)
	}
}
