// Package faults proves with the real binaries what becomes of a bad disk, a damaged store and a client that misbehaves.
package faults

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

const exitUsage, exitNotFound, exitFailed = 2, 3, 5

func dial(t *testing.T, w *world.World) *client.Client {
	t.Helper()
	c, err := client.Dial(w.State)
	must.Pass(t, err)
	t.Cleanup(c.Close)
	return c
}

// refused wants a command to fail and say each of the phrases.
func refused(t *testing.T, result world.Result, code int, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if result.Code != code || !strings.Contains(result.Stderr, phrase) {
			t.Fatalf("want exit status %d and %q: %v", code, phrase, result)
		}
	}
}

// sendAtOnce sends count messages of about that size to reviewer, without waiting in between, and gives their ids.
func sendAtOnce(t *testing.T, c *client.Client, count, size int) []string {
	t.Helper()
	ids := make([]string, count)
	var sending sync.WaitGroup
	for i := range ids {
		sending.Go(func() {
			body := fmt.Sprint("number ", i, " ", bus.RandomHex(size/2))
			sent, err := client.Call(world.Context(t), c, bus.SendMessage, bus.Send{To: "reviewer", Body: body})
			if ids[i] = sent.ID; err != nil {
				t.Error(err)
			}
		})
	}
	if sending.Wait(); t.Failed() {
		t.FailNow()
	}
	return ids
}

// contents gives the files under dir.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must.Pass(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		files[path] = string(data)
		return err
	}))
	return files
}
