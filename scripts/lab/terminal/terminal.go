// Package terminal runs a program of a world on a real terminal, through a
// private tmux server, and reads its screen as a person would.
package terminal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/scripts/lab/world"
)

// Options say how a command is started. The zero value is a 120 by 40 terminal in the workspace.
type Options struct {
	Width, Height int
	Dir           string
	// Env is added to the world's environment.
	Env map[string]string
}

// Terminal is one command on a screen of its own. The screen stays readable after the command ends.
type Terminal struct {
	// Process is the command's own: no shell stands in between.
	Process bus.Process

	world  *world.World
	socket string
	output *os.File
	read   sync.WaitGroup

	mu    sync.Mutex
	drawn chan struct{} // closed and replaced whenever the command writes
}

// Start runs a command from the world's PATH. The caller must Close the terminal before the world.
func Start(w *world.World, options Options, program string, args ...string) (_ *Terminal, err error) {
	command := w.Command(context.Background(), program)
	if command.Err != nil {
		return nil, command.Err
	}
	t := &Terminal{world: w, socket: w.Dir + "/tmux-" + bus.RandomHex(4), drawn: make(chan struct{})}
	pipe := t.socket + ".output"
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		return nil, err
	}
	if t.output, err = os.OpenFile(pipe, os.O_RDWR, 0); err != nil {
		return nil, err
	}
	t.read.Go(t.listen)

	start := []string{"-f", "/dev/null", "start-server", ";", "set", "-g", "remain-on-exit", "on", ";", "set", "-g", "status", "off", ";",
		"set", "-s", "escape-time", "0", ";", "new-session", "-d", "-P", "-F", "#{pane_pid}"}
	start = append(start, options.flags(w)...)
	// With one word, tmux would hand the command to a shell.
	start = append(start, "env", command.Path)
	for _, arg := range args {
		start = append(start, literal(arg))
	}
	pid, err := t.tmux(append(start, ";", "pipe-pane", "exec cat >"+pipe)...)
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	if t.Process.PID, err = strconv.Atoi(strings.TrimSpace(pid)); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	if running, err := proc.Find(t.Process.PID); err == nil { // it may be over already
		t.Process = running
	}
	return t, nil
}

func (o Options) flags(w *world.World) []string {
	if o.Width == 0 {
		o.Width, o.Height = 120, 40
	}
	if o.Dir == "" {
		o.Dir = w.Workspace
	}
	flags := []string{"-x", strconv.Itoa(o.Width), "-y", strconv.Itoa(o.Height), "-c", o.Dir}
	for _, name := range slices.Sorted(maps.Keys(o.Env)) {
		flags = append(flags, "-e", literal(name+"="+o.Env[name]))
	}
	return flags
}

// literal keeps tmux from reading a word's last semicolon as the end of a command.
func literal(word string) string {
	if text, ends := strings.CutSuffix(word, ";"); ends {
		return text + `\;`
	}
	return word
}

func (t *Terminal) tmux(args ...string) (string, error) {
	cmd := t.world.Command(context.Background(), "tmux", append([]string{"-u", "-S", t.socket}, args...)...)
	result := t.world.Background(cmd).Wait()
	return result.Stdout, result.Err()
}

func (t *Terminal) listen() {
	for buffer := make([]byte, 64<<10); ; {
		if _, err := t.output.Read(buffer); err != nil {
			return
		}
		t.mu.Lock()
		close(t.drawn)
		t.drawn = make(chan struct{})
		t.mu.Unlock()
	}
}

// Type types text, without pressing Enter.
func (t *Terminal) Type(text string) error {
	_, err := t.tmux("send-keys", "-l", "--", literal(text))
	return err
}

// Press presses keys by their tmux names, such as Enter, Escape, Up and C-c.
func (t *Terminal) Press(keys ...string) error {
	_, err := t.tmux(append([]string{"send-keys"}, keys...)...)
	return err
}

// Screen gives the visible text.
func (t *Terminal) Screen() (string, error) { return t.tmux("capture-pane", "-p", "-J") }

// Await waits until the screen shows text, and gives that screen.
func (t *Terminal) Await(ctx context.Context, text string) (string, error) {
	screen, err := t.Until(ctx, func(screen string) bool { return strings.Contains(screen, text) })
	if err != nil {
		err = fmt.Errorf("waiting for %q: %w", text, err)
	}
	return screen, err
}

// Until waits for a screen that matches, and gives it.
func (t *Terminal) Until(ctx context.Context, match func(screen string) bool) (string, error) {
	for {
		t.mu.Lock()
		drawn := t.drawn
		t.mu.Unlock()
		screen, err := t.Screen()
		if err != nil || match(screen) {
			return screen, err
		}
		select {
		case <-drawn:
		case <-ctx.Done():
			return screen, fmt.Errorf("%w; the screen shows:\n%s", ctx.Err(), strings.TrimSpace(screen))
		}
	}
}

// Wait waits for the command to end.
func (t *Terminal) Wait(ctx context.Context) error { return proc.Wait(ctx, t.Process) }

// Kill ends the command and its process group with SIGKILL, and waits.
func (t *Terminal) Kill() error {
	if !proc.Alive(t.Process) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), world.Patience)
	defer cancel()
	return errors.Join(syscall.Kill(-t.Process.PID, syscall.SIGKILL), t.Wait(ctx))
}

// Close kills the command and ends the tmux server. It may be called again.
func (t *Terminal) Close() error {
	err := t.Kill()
	_, _ = t.tmux("kill-server") // there is none after a failed start, or a second time
	t.output.Close()
	t.read.Wait()
	return err
}
