package faults

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/klauspost/compress/s2"

	"supercode/scripts/lab/must"
)

// filesWith names the files under root that hold text, as it is or compressed.
func filesWith(t *testing.T, root, text string) (names []string) {
	t.Helper()
	must.Pass(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		switch {
		case os.IsNotExist(err): // a running daemon has replaced it
			return nil
		case strings.HasSuffix(path, ".sst"):
			data = append(data, tableRows(t, path)...)
		case strings.HasSuffix(path, ".backup"):
			data = backupContents(data)
		}
		if bytes.Contains(data, []byte(text)) {
			names = append(names, strings.TrimPrefix(path, root+"/"))
		}
		return err
	}))
	return names
}

// tableRows gives every key and value of one of Pebble's files, old versions too.
func tableRows(t *testing.T, path string) (rows []byte) {
	options := &pebble.Options{}
	options.EnsureDefaults()
	table := must.Have(sstable.NewReader(t.Context(), must.Have(sstable.NewSimpleReadable(must.Have(vfs.Default.Open(path)))), options.MakeReaderOptions()))
	defer table.Close()
	each := must.Have(table.NewIter(sstable.NoTransforms, nil, nil, sstable.AssertNoBlobHandles))
	defer each.Close()
	for row := each.First(); row != nil; row = each.Next() {
		value, _, err := row.Value(nil)
		must.Pass(t, err)
		rows = append(append(rows, row.K.UserKey...), value...)
	}
	must.Pass(t, each.Error())
	return rows
}

func backupContents(backup []byte) (all []byte) {
	var snapshots []byte
	archive := tar.NewReader(must.Have(gzip.NewReader(bytes.NewReader(backup))))
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		if data := must.Have(io.ReadAll(archive)); strings.HasPrefix(header.Name, "snapshots/") {
			snapshots = append(snapshots, data...)
		} else {
			all = append(all, data...)
		}
	}
	return append(all, must.Have(io.ReadAll(s2.NewReader(bytes.NewReader(snapshots))))...)
}
