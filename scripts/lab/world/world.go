// Package world makes scratch environments, built from nothing, in which
// supercode and the real harnesses run against the scripted model. The product
// finds and messages live sessions, so nothing of the real home may show through.
package world

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"supercode/bus/sys/home"
	"supercode/scripts/lab/model"
)

// Patience bounds every wait that has no limit of its own. It allows for a loaded machine.
const Patience = 60 * time.Second

// World is one user's machine.
type World struct {
	Dir       string // holds everything else
	Home      string // $HOME
	Workspace string // trusted by every harness, and where commands run
	State     home.Dir
	Model     *model.Server
	// Env is the whole environment of the commands. It may be changed between them.
	Env map[string]string
	// Programs, if set, is the directory from which Command runs supercode and supercoded.
	Programs string

	background background
}

// New makes a world with a model of its own. It starts no process. It fails if
// one of the named harnesses is not installed.
func New(harnesses ...string) (_ *World, err error) {
	for _, name := range harnesses {
		if _, err := Program(name); err != nil {
			return nil, err
		}
	}
	path, err := searchPath(slices.Contains(harnesses, OpenCode2))
	if err != nil {
		return nil, err
	}
	// Not $TMPDIR, which can be too long for the path of a socket.
	temp, err := filepath.EvalSymlinks("/tmp")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(temp, "sc")
	if err != nil {
		return nil, err
	}
	w := &World{Dir: dir, Home: dir + "/home", Workspace: dir + "/work", State: home.Dir(dir + "/state")}
	if w.Model, err = model.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := w.furnish(path); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *World) furnish(path string) error {
	w.Env = map[string]string{
		"HOME":            w.Home,
		"TMPDIR":          w.Dir + "/tmp",
		"XDG_RUNTIME_DIR": w.Dir + "/run",
		"XDG_CONFIG_HOME": w.Home + "/.config",
		"XDG_CACHE_HOME":  w.Home + "/.cache",
		"XDG_DATA_HOME":   w.Home + "/.local/share",
		"XDG_STATE_HOME":  w.Home + "/.local/state",
	}
	errs := []error{os.Mkdir(w.Workspace, 0o700)}
	for _, dir := range w.Env {
		errs = append(errs, os.MkdirAll(dir, 0o700))
	}
	// The real inhibitors would reach the machine's own login manager.
	path = w.Dir + "/inhibitors:" + path
	errs = append(errs, os.Mkdir(w.Dir+"/inhibitors", 0o700))
	for _, inhibitor := range []string{"/inhibitors/systemd-inhibit", "/inhibitors/caffeinate"} {
		errs = append(errs, os.WriteFile(w.Dir+inhibitor, []byte("#!/bin/sh\necho $$ \"$@\" >> '"+w.InhibitorLog()+"'\nexec cat\n"), 0o700))
	}
	w.Env[home.Variable] = string(w.State)
	w.Env["PATH"] = path
	w.Env["LANG"] = "C.UTF-8"
	w.Env["SHELL"] = "/bin/bash"
	w.Env["USER"], w.Env["LOGNAME"] = "owner", "owner"
	w.Env["NO_PROXY"] = "127.0.0.1,localhost"
	// Harnesses run commands in a login shell, whose system profile resets PATH.
	errs = append(errs, write(w.Home+"/.profile", "export PATH='"+path+"'\n"))
	return errors.Join(append(errs, w.claude(), w.codex(), w.pi(), w.opencode(), w.gemini())...)
}

// InhibitorLog is a file with a line for each time that the daemon has held off sleep: the pid, and the arguments.
func (w *World) InhibitorLog() string { return w.Dir + "/inhibitor.log" }

func write(path, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}

// Configure writes config.toml, for the next daemon to read.
func (w *World) Configure(toml string) error { return write(w.State.Path("config.toml"), toml) }

// Getenv reads Env.
func (w *World) Getenv(name string) string { return w.Env[name] }

// Environ gives Env in the form of os.Environ.
func (w *World) Environ() []string {
	var environ []string
	for name, value := range w.Env {
		environ = append(environ, name+"="+value)
	}
	slices.Sort(environ)
	return environ
}

// Command prepares a program from the world's PATH, to run in its workspace and environment.
func (w *World) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	path, err := w.lookPath(program)
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env, cmd.Err = w.Workspace, w.Environ(), err
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

func (w *World) lookPath(program string) (string, error) {
	if strings.Contains(program, "/") {
		return program, nil
	}
	if program == "supercode" || program == "supercoded" {
		dir, err := Binaries()
		return filepath.Join(cmp.Or(w.Programs, dir), program), err
	}
	for _, dir := range filepath.SplitList(w.Env["PATH"]) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path, nil
		}
	}
	return program, errors.New(program + " is not in the world's PATH; if it is a harness, run scripts/install-harnesses")
}

// Close ends the world's background commands, daemon and model, and removes it.
// It fails if the daemon's log shows a data race or a panic.
func (w *World) Close() error {
	return errors.Join(w.halt(), os.RemoveAll(w.Dir))
}

func (w *World) halt() error {
	w.background.end()
	err := w.StopDaemon()
	w.Model.Close()
	return errors.Join(err, w.checkLog())
}
