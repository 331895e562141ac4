package terminal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"supercode/bus/sys/filewatch"
	"supercode/scripts/lab/world"
)

// Claude starts Claude Code's terminal UI, and waits for its prompt.
func Claude(ctx context.Context, w *world.World, options Options, args ...string) (*Terminal, error) {
	return ready(ctx, w, options, "❯", "claude", args)
}

// Codex starts Codex's terminal UI, and waits for its prompt. Unless args has
// --no-daemon, CodexServer must run: Codex would otherwise copy 400 MB into its
// home and leave two daemons behind.
func Codex(ctx context.Context, w *world.World, options Options, args ...string) (*Terminal, error) {
	return ready(ctx, w, options, "mock-model", "codex", args)
}

// Pi starts pi's terminal UI, and waits for its prompt.
func Pi(ctx context.Context, w *world.World, options Options, args ...string) (*Terminal, error) {
	return ready(ctx, w, options, "mock-model", "pi", args)
}

// OpenCode starts the terminal UI of the world's OpenCode, and waits for its prompt. Version 2
// leaves a service running, unless args has --standalone; OpenCodeService starts one that the world ends.
func OpenCode(ctx context.Context, w *world.World, options Options, args ...string) (*Terminal, error) {
	return ready(ctx, w, options, "mock-model", "opencode", args)
}

// OpenCodeService starts the server that every terminal of OpenCode 2 in the world joins, and waits until they can find it.
func OpenCodeService(ctx context.Context, w *world.World) error {
	record := filepath.Join(w.Getenv("XDG_STATE_HOME"), "opencode", "service.json")
	var files filewatch.Watcher
	defer files.Close()
	changed := make(chan struct{}, 1)
	if err := errors.Join(os.MkdirAll(filepath.Dir(record), 0o700), files.Watch(changed, filepath.Dir(record))); err != nil {
		return err
	}
	// Its own port is the same for every user of the machine.
	service := w.Background(w.Command(context.Background(), "opencode", "serve", "--service", "--port", "0"))
	for {
		if _, err := os.Stat(record); err == nil {
			return nil
		}
		select {
		case <-changed:
		case <-service.Done:
			return fmt.Errorf("the service ended: %s", service.Wait())
		case <-ctx.Done():
			return fmt.Errorf("the service did not start: %w", ctx.Err())
		}
	}
}

func ready(ctx context.Context, w *world.World, options Options, sign, program string, args []string) (*Terminal, error) {
	t, err := Start(w, options, program, args...)
	if err != nil {
		return nil, err
	}
	if _, err := t.Await(ctx, sign); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// CodexServer starts the shared app-server that every Codex TUI of the world joins, and waits for its socket.
func CodexServer(ctx context.Context, w *world.World) (stop func(), err error) {
	socket := filepath.Join(w.Getenv("CODEX_HOME"), "app-server-control", "app-server-control.sock")
	var files filewatch.Watcher
	defer files.Close()
	changed := make(chan struct{}, 1)
	if err := errors.Join(os.MkdirAll(filepath.Dir(socket), 0o700), os.RemoveAll(socket), files.Watch(changed, filepath.Dir(socket))); err != nil {
		return nil, err
	}
	cmd := w.Command(context.Background(), "codex", "app-server", "--listen", "unix://")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // the npm launcher has the real server for a child
	server := w.Background(cmd)
	if cmd.Process == nil {
		return nil, server.Wait().Err()
	}
	stop = sync.OnceFunc(func() {
		// The socket is a link to one outside the world.
		target, err := filepath.EvalSymlinks(socket)
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		<-server.Done
		if err == nil {
			os.Remove(target)
		}
	})
	for {
		if _, err := os.Stat(socket); err == nil {
			return stop, nil
		}
		select {
		case <-changed:
		case <-server.Done:
			return nil, fmt.Errorf("the app-server ended: %s", server.Wait())
		case <-ctx.Done():
			stop()
			return nil, fmt.Errorf("the app-server did not listen: %w", ctx.Err())
		}
	}
}

// Draft puts a short line of text at a prompt, and waits until the screen shows it.
func (t *Terminal) Draft(ctx context.Context, text string) error {
	before, err := t.Screen()
	if err != nil {
		return err
	}
	// Codex takes quick keys for a paste, and an Enter soon after them for a part of it.
	if _, err := t.tmux("set-buffer", "--", literal(text), ";", "paste-buffer", "-p", "-d"); err != nil {
		return err
	}
	_, err = t.Until(ctx, func(screen string) bool { return strings.Count(screen, text) > strings.Count(before, text) })
	return err
}

// Submit is Draft, then Enter.
func (t *Terminal) Submit(ctx context.Context, text string) error {
	if err := t.Draft(ctx, text); err != nil {
		return err
	}
	return t.Press("Enter")
}

// Choose waits for a dialog that shows text, and presses key until the dialog has gone.
//
// Just after it draws a dialog, Codex may throw away the keys that have come, lest
// they were typed ahead. Nothing on the screen says when it has, so a person too presses again.
func (t *Terminal) Choose(ctx context.Context, text, key string) error {
	if _, err := t.Await(ctx, text); err != nil {
		return err
	}
	for {
		if err := t.Press(key); err != nil {
			return err
		}
		attempt, cancel := context.WithTimeout(ctx, 2*time.Second)
		_, err := t.Until(attempt, func(screen string) bool { return !strings.Contains(screen, text) })
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return err
		}
	}
}
