package terminal

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// ForTest is Start for a test, at whose end the terminal is closed. A test that failed shows its screen.
func ForTest(t world.T, w *world.World, options Options, program string, args ...string) *Terminal {
	t.Helper()
	term, err := Start(w, options, program, args...)
	return term.keep(t, err)
}

func (t *Terminal) keep(test world.T, err error) *Terminal {
	test.Helper()
	must.Pass(test, err)
	test.Cleanup(func() {
		if screen, err := t.Screen(); err == nil && test.Failed() {
			test.Logf("the screen of pid %d:\n%s", t.Process.PID, screen)
		}
		if err := t.Close(); err != nil {
			test.Errorf("%v", err)
		}
	})
	return t
}

// MustShow is Await that fails the test.
func (t *Terminal) MustShow(test world.T, text string) string {
	test.Helper()
	screen, err := t.Await(world.Context(test), text)
	must.Pass(test, err)
	return screen
}

// MustDraft is Draft that fails the test.
func (t *Terminal) MustDraft(test world.T, text string) {
	test.Helper()
	must.Pass(test, t.Draft(world.Context(test), text))
}

// MustSubmit is Submit that fails the test.
func (t *Terminal) MustSubmit(test world.T, text string) {
	test.Helper()
	must.Pass(test, t.Submit(world.Context(test), text))
}

// MustPress is Press that fails the test.
func (t *Terminal) MustPress(test world.T, keys ...string) {
	test.Helper()
	must.Pass(test, t.Press(keys...))
}

// MustChoose is Choose that fails the test.
func (t *Terminal) MustChoose(test world.T, text, key string) {
	test.Helper()
	must.Pass(test, t.Choose(world.Context(test), text, key))
}

// ClaudeForTest is Claude for a test.
func ClaudeForTest(t world.T, w *world.World, options Options, args ...string) *Terminal {
	t.Helper()
	term, err := Claude(world.Context(t), w, options, args...)
	return term.keep(t, err)
}

// CodexForTest is Codex for a test.
func CodexForTest(t world.T, w *world.World, options Options, args ...string) *Terminal {
	t.Helper()
	term, err := Codex(world.Context(t), w, options, args...)
	return term.keep(t, err)
}

// CodexServerForTest is CodexServer for a test, at whose end the server is stopped.
func CodexServerForTest(t world.T, w *world.World) (stop func()) {
	t.Helper()
	stop, err := CodexServer(world.Context(t), w)
	must.Pass(t, err)
	t.Cleanup(stop)
	return stop
}

// MustSuspend stops the command, as Ctrl-Z does in a shell, until resume is called or the test ends.
func (t *Terminal) MustSuspend(test world.T) (resume func()) {
	test.Helper()
	// tmux would have the command go on at once, so it is stopped first.
	server, err := t.tmux("display-message", "-p", "#{pid}")
	pid, convErr := strconv.Atoi(strings.TrimSpace(server))
	if err := errors.Join(err, convErr); err != nil {
		test.Fatalf("find tmux: %v", err)
	}
	resume = sync.OnceFunc(func() {
		_, _ = syscall.Kill(t.Process.PID, syscall.SIGCONT), syscall.Kill(pid, syscall.SIGCONT) // one that has ended needs none
	})
	test.Cleanup(resume)
	if err := errors.Join(syscall.Kill(pid, syscall.SIGSTOP), syscall.Kill(t.Process.PID, syscall.SIGSTOP)); err != nil {
		test.Fatalf("suspend: %v", err)
	}
	return resume
}
