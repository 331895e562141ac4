// Package programs keeps supercode's two programs at fixed paths in the home, for hosted agents and
// keepers to run. Package managers keep each release in a directory of its own, and delete it while its
// daemon still runs. So each path is a link to the installed program or, while there is none, a copy of the running one.
package programs

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/google/renameio/v2"

	"supercode/bus/service"
	"supercode/bus/sys/filewatch"
	"supercode/bus/sys/home"
)

// Programs is safe for concurrent use.
type Programs struct {
	mu          sync.Mutex
	cli, daemon program
}

type program struct {
	path string // in the home
	// installed is where it may be installed, the most lasting place first.
	installed []string
	// original is the file of the daemon's own release, held open. It is nil if there was none.
	original *os.File
}

// Open finds the programs of the running daemon, and puts them in the home.
func Open(dir home.Dir) (*Programs, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return nil, err
	}
	p := &Programs{daemon: program{path: dir.Program(home.DaemonProgram)}, cli: program{path: dir.Program(home.CLIProgram)}}
	// On the way to this very file there may be links, which an upgrade moves to the next release.
	for _, path := range []string{Installed(dir), os.Args[0], home.DaemonProgram, self} {
		path, _ = exec.LookPath(path)
		if path, _ = filepath.Abs(path); sameFile(path, self) && !sameFile(filepath.Dir(path), filepath.Dir(p.daemon.path)) {
			p.daemon.installed = append(p.daemon.installed, path)
		}
	}
	// The file itself comes last, whichever name gave it.
	slices.SortStableFunc(p.daemon.installed, func(a, b string) int { return rank(a, self) - rank(b, self) })
	for _, path := range p.daemon.installed {
		p.cli.installed = append(p.cli.installed, filepath.Join(filepath.Dir(path), home.CLIProgram))
	}
	p.daemon.original, _ = os.Open(self) // without it, no copy can be made
	p.cli.original, _ = os.Open(filepath.Join(filepath.Dir(self), home.CLIProgram))
	p.Mend()
	return p, nil
}

func rank(path, self string) int {
	if path == self {
		return 1
	}
	return 0
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, err := os.Stat(b)
	return firstErr == nil && err == nil && os.SameFile(first, second)
}

// Installed gives the path from which to start the next daemon of a home.
func Installed(dir home.Dir) string {
	path := dir.Program(home.DaemonProgram)
	if target, err := os.Readlink(path); err == nil {
		return target
	}
	return path
}

// CLI is the path of supercode for hosted agents, whose directory goes in their PATH.
func (p *Programs) CLI() string {
	if strings.ContainsRune(p.cli.path, filepath.ListSeparator) && len(p.cli.installed) > 0 {
		return p.cli.installed[0]
	}
	return p.cli.path
}

// Close lets go of the originals.
func (p *Programs) Close() {
	p.cli.original.Close()
	p.daemon.original.Close()
}

// Mend brings the home up to date with what is installed.
func (p *Programs) Mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := errors.Join(p.cli.mend(), p.daemon.mend()); err != nil {
		slog.Warn("hosted agents may lack their mail tools; install supercode again, and run `supercode daemon restart`", "error", err)
	}
}

// Follow mends the home whenever what is installed changes, until ctx ends.
func (p *Programs) Follow(ctx context.Context, watcher *filewatch.Watcher) error {
	paths := slices.Concat(p.cli.installed, p.daemon.installed)
	for i, path := range paths {
		paths[i] = filepath.Dir(path)
	}
	for cued := make(chan struct{}, 1); ; {
		if err := watcher.Watch(cued, paths...); err != nil {
			slog.Warn("an upgrade will be noticed only when an agent starts", "error", err)
		}
		p.Mend()
		if !service.Sleep(ctx, cued, 0) {
			return nil
		}
	}
}

func (p program) mend() error {
	// MkdirAll would bring back a home that has been deleted.
	if err := os.Mkdir(filepath.Dir(p.path), 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	target, notLink := os.Readlink(p.path)
	for _, installed := range p.installed {
		if _, err := exec.LookPath(installed); err != nil {
			continue
		}
		if target == installed {
			return nil
		}
		return renameio.Symlink(installed, p.path)
	}
	if _, err := exec.LookPath(p.path); err == nil && notLink != nil {
		return nil
	}
	return p.copy()
}

func (p program) copy() error {
	if p.original == nil {
		return errors.New(filepath.Base(p.path) + " is not installed beside the daemon")
	}
	file, err := renameio.NewPendingFile(p.path, renameio.WithTempDir(filepath.Dir(p.path)), renameio.WithStaticPermissions(0o700))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // it does nothing after a success
	if _, err := io.Copy(file, io.NewSectionReader(p.original, 0, math.MaxInt64)); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
