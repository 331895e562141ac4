package hosted

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"supercode/bus"
	"supercode/scripts/lab/world"
)

// Gate is a shell command that runs until it is released. It is made of named
// pipes in the workspace, which work from a sandbox with its own pids and no sockets.
type Gate struct {
	Command string

	alive, release *os.File
}

// NewGate makes a gate for one run of its Command.
func NewGate(t testing.TB, w *world.World) *Gate {
	t.Helper()
	pipe := func() *os.File {
		path := filepath.Join(w.Workspace, "gate-"+bus.RandomHex(4))
		if err := syscall.Mkfifo(path, 0o600); err != nil {
			t.Fatal(err)
		}
		return openPipe(t, path, os.O_RDWR)
	}
	g := &Gate{alive: pipe(), release: pipe()}
	g.Command = fmt.Sprintf("exec 3>%s; echo >&3; head -n 1 %s", g.alive.Name(), g.release.Name())
	return g
}

func openPipe(t testing.TB, path string, mode int) *os.File {
	t.Helper()
	file, err := os.OpenFile(path, mode, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

// Reached waits until the command runs.
func (g *Gate) Reached(t testing.TB) {
	t.Helper()
	_ = g.alive.SetReadDeadline(time.Now().Add(world.Patience))
	if _, err := g.alive.Read(make([]byte, 1)); err != nil {
		t.Fatalf("the command did not start: %v", err)
	}
	// From here on, the command's processes are the pipe's only writers.
	both := g.alive
	g.alive = openPipe(t, both.Name(), os.O_RDONLY)
	both.Close()
}

// Release lets the command print "released" and end.
func (g *Gate) Release(t testing.TB) {
	t.Helper()
	if _, err := g.release.WriteString("released\n"); err != nil {
		t.Fatal(err)
	}
}

// Gone waits, after Reached, until all of the command's processes have ended.
func (g *Gate) Gone(t testing.TB) {
	t.Helper()
	_ = g.alive.SetReadDeadline(time.Now().Add(world.Patience))
	if _, err := io.ReadAll(g.alive); err != nil {
		t.Fatalf("the command still runs: %v", err)
	}
}
