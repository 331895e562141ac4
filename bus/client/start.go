package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/gofrs/flock"

	"supercode/bus"
	"supercode/bus/sys/home"
)

const startLock = "start.lock"

// Starter is the sole right to start the daemon of a home. Whoever stops a
// daemon holds it too, so that nobody starts another halfway through.
type Starter struct {
	dir  home.Dir
	lock *flock.Flock
}

// NewStarter makes the home if need be, and waits for the right.
func NewStarter(ctx context.Context, dir home.Dir) (*Starter, error) {
	if err := dir.Make(); err != nil {
		return nil, homeError(dir, err)
	}
	lock, err := acquire(ctx, dir.Path(startLock))
	if err != nil {
		return nil, homeError(dir, err)
	}
	return &Starter{dir: dir, lock: lock}, nil
}

// Close gives up the right.
func (s *Starter) Close() { s.lock.Close() }

// AwaitExit returns once no daemon holds the home.
func (s *Starter) AwaitExit(ctx context.Context) error {
	lock, err := acquire(ctx, s.dir.Lock())
	if err != nil {
		return err
	}
	return lock.Close()
}

// Start runs a daemon that outlives this process, and returns once it answers.
func (s *Starter) Start(ctx context.Context, progress func(string), args ...string) error {
	program, err := findDaemon()
	if err != nil {
		return err
	}
	return s.start(ctx, program, startChild, progress, args...)
}

// Replace starts program as the daemon of a home whose last one has crashed, unless somebody has started or
// stopped one meanwhile. launch starts the command and does not wait for the daemon.
func Replace(ctx context.Context, dir home.Dir, program string, launch func(*exec.Cmd) error) error {
	// NewStarter would make the home again while it is being deleted.
	lock, err := acquire(ctx, dir.Path(startLock))
	if err != nil {
		return err
	}
	s := &Starter{dir: dir, lock: lock}
	defer s.Close()
	if socket, err := dir.Dial(); err == nil {
		return socket.Close()
	}
	if _, err := os.Stat(dir.Stopped()); err == nil {
		return nil
	}
	return s.start(ctx, program, launch, func(string) {})
}

func startChild(daemon *exec.Cmd) error {
	if err := daemon.Start(); err != nil {
		return err
	}
	// A caller that lasts, such as the MCP server, must leave no zombie. The log says how the daemon ended.
	go func() { _ = daemon.Wait() }()
	return nil
}

func (s *Starter) start(ctx context.Context, program string, launch func(*exec.Cmd) error, progress func(string), args ...string) error {
	log, err := os.OpenFile(s.dir.DaemonLog(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return homeError(s.dir, err)
	}
	defer log.Close()
	notes, report, err := os.Pipe()
	if err != nil {
		return err
	}
	defer notes.Close()

	daemon := exec.Command(program, append([]string{"--" + bus.NotifyFlag, "3"}, args...)...)
	daemon.Dir = "/"
	daemon.Env = DaemonEnvironment(s.dir)
	daemon.Stdout, daemon.Stderr = log, log
	daemon.ExtraFiles = []*os.File{report}
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	withholdDescriptors()
	err = launch(daemon)
	report.Close()
	if err != nil {
		return fmt.Errorf("the daemon cannot be run: %w", err)
	}

	defer context.AfterFunc(ctx, func() { notes.Close() })()
	if err := followStart(notes, progress); err != nil {
		if ctx.Err() != nil {
			return fmt.Errorf("the daemon is still starting; try again shortly: %w", ctx.Err())
		}
		return fmt.Errorf("the daemon did not start: %w\nIts log is %s", err, s.dir.DaemonLog())
	}
	return nil
}

var errSilentEnd = errors.New("it ended without saying why")

func followStart(notes io.Reader, progress func(string)) error {
	for decoder := json.NewDecoder(notes); ; {
		var note bus.StartupNote
		switch err := decoder.Decode(&note); {
		case err != nil:
			return errSilentEnd
		case note.Error != "":
			return errors.New(note.Error)
		case note.Ready:
			return nil
		}
		progress(note.Progress)
	}
}

// findDaemon prefers the daemon that was installed with this program.
func findDaemon() (string, error) {
	if self, err := os.Executable(); err == nil {
		if resolved, err := filepath.EvalSymlinks(self); err == nil {
			self = resolved
		}
		if beside, err := exec.LookPath(filepath.Join(filepath.Dir(self), home.DaemonProgram)); err == nil {
			return beside, nil
		}
	}
	program, err := exec.LookPath(home.DaemonProgram)
	if err != nil {
		return "", fmt.Errorf("%s is neither beside this program nor in PATH; install the two together", home.DaemonProgram)
	}
	return program, nil
}

// DaemonEnvironment is all that a daemon gets of the variables of whoever starts it.
func DaemonEnvironment(dir home.Dir) []string {
	env := []string{home.Variable + "=" + string(dir)}
	for _, name := range []string{"HOME", "PATH", "TMPDIR"} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// withholdDescriptors keeps from the daemon the pipes and locks that a shell
// or a git hook passed to us, which it would hold open for good.
func withholdDescriptors() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}

// acquire waits for a file lock. The system call cannot be interrupted, so one
// that ctx gave up on is left to release the lock as soon as it gets it.
func acquire(ctx context.Context, path string) (*flock.Flock, error) {
	lock := flock.New(path, flock.SetPermissions(0o600))
	locked := make(chan error)
	go func() {
		select {
		case locked <- lock.Lock():
		case <-ctx.Done():
			lock.Close()
		}
	}()
	select {
	case err := <-locked:
		return lock, err
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for %s: %w", path, ctx.Err())
	}
}

func homeError(dir home.Dir, err error) error {
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return fmt.Errorf("%w: %w", ErrSandboxed, err)
	}
	return fmt.Errorf("the state directory %s cannot be used: %w", dir, err)
}
