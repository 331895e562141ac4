package home

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// WriteFile replaces a private file at once. A power loss leaves the old text or, once this has returned, the new.
func WriteFile(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600), renameio.IgnoreUmask()); err != nil {
		return err
	}
	return Sync(dir)
}

// WriteJSON is WriteFile for a record.
func WriteJSON[T any](path string, record T) error {
	text, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(path, append(text, '\n'))
}

// ReadJSON reads what WriteJSON wrote. A missing file gives fs.ErrNotExist, and leaves the record alone.
func ReadJSON[T any](path string, record *T) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, record)
}

// Sync makes a file, or the names in a directory, durable.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
