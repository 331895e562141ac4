package world

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

// BinVariable names a directory of supercode and supercoded, to use instead of building them.
const BinVariable = "SUPERCODE_LAB_BIN"

func cache(names ...string) (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "supercode", filepath.Join(names...)), err
}

func harnessDir() (string, error) { return cache("harnesses", "node_modules", ".bin") }

// Program gives the path of a pinned harness, named as in --harness.
func Program(harness string) (string, error) {
	dir, err := harnessDir()
	if err != nil {
		return "", err
	}
	path, err := exec.LookPath(filepath.Join(dir, strings.TrimSuffix(harness, "-code")))
	if err != nil {
		return "", fmt.Errorf("%s is not installed for the lab: run scripts/install-harnesses (%w)", harness, err)
	}
	return path, nil
}

func searchPath(openCode2 bool) (string, error) {
	bin, err := binDir()
	if err != nil {
		return "", err
	}
	harnesses, err := harnessDir()
	if err != nil {
		return "", err
	}
	dirs := []string{bin, harnesses}
	if openCode2 {
		dirs = slices.Insert(dirs, 1, filepath.Join(harnesses, "..", "..", OpenCode2, "node_modules", ".bin"))
	}
	if node, err := exec.LookPath("node"); err == nil && filepath.Dir(node) != "/usr/bin" {
		dirs = append(dirs, filepath.Dir(node))
	}
	return strings.Join(append(dirs, "/usr/bin", "/bin", "/usr/sbin", "/sbin"), ":"), nil
}

// Root gives the top of the source tree that holds the current directory.
var Root = sync.OnceValues(func() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("run this inside supercode's source tree, or set %s", BinVariable)
})

// binDir lasts from run to run, so that an unchanged program is not linked again.
var binDir = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv(BinVariable); dir != "" {
		return filepath.Abs(dir)
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	return cache("lab", fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, root, Raced()))))
})

// Raced reports whether this process, and so the daemon that it builds, has the race detector.
func Raced() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Binaries gives the directory of supercode and supercoded, which is first in
// every world's PATH. Unless BinVariable is set, the first call builds them:
// the daemon with the race detector if this process has it.
func Binaries() (string, error) { return binaries() }

var binaries = sync.OnceValues(func() (string, error) {
	dir, err := binDir()
	if err != nil || os.Getenv(BinVariable) != "" {
		return dir, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(dir + "/lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if err := build(dir, "./cmd/supercode", false); err != nil {
		return "", err
	}
	return dir, build(dir, "./cmd/supercoded", Raced())
})

func build(dir, pkg string, race bool) error {
	root, err := Root()
	if err != nil {
		return err
	}
	cgo := "CGO_ENABLED=0"
	if race {
		cgo = "CGO_ENABLED=1"
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", fmt.Sprint("-race=", race), "-o", dir+"/", pkg)
	cmd.Dir, cmd.Env = root, append(os.Environ(), cgo)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", pkg, err, output)
	}
	return nil
}
