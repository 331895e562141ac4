package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// onTerminal runs supercode on a new terminal, at which typed is typed, and gives all that it showed.
func onTerminal(t *testing.T, w *world.World, typed string, args ...string) string {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must.Pass(t, err)
	defer screen.Close()
	must.Pass(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	must.Pass(t, err)
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must.Pass(t, err)
	_, err = screen.WriteString(typed)
	must.Pass(t, err)
	cmd := w.Command(world.Context(t), "supercode", args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	must.Pass(t, cmd.Run())
	tty.Close()
	shown, _ := io.ReadAll(screen) // it ends with EIO
	return string(shown)
}

func TestATerminalObeysNoMail(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	w.Must(t, "agent", "create", "reader")
	if shown := onTerminal(t, w, "typed\n\x04", "message", "send", "reader"); !strings.Contains(shown, "Ctrl-D") {
		t.Errorf("nothing said that stdin was awaited: %q", shown)
	}
	w.Must(t, "message", "send", "reader", "\x1b]0;title\a\u009b2J\rover\u202e")
	for flag, want := range map[string]string{"--peek": `\x1b]0;title\x07\x9b2J\x0dover\u202e`, "--json": `\u001b]0;title\u0007\u009b2J\rover\u202e`} {
		shown := onTerminal(t, w, "", "message", "inbox", "--as", "reader", "--peek", flag)
		if !strings.Contains(shown, want) || !strings.Contains(shown, "typed") {
			t.Errorf("%s showed %q", flag, shown)
		}
	}
}
