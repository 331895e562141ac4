package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestAStartInitialisesLittleAndOnOneCore(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	cmd := w.Command(t.Context(), "supercode", "version")
	cmd.Env = append(cmd.Env, "GODEBUG=inittrace=1")
	trace := w.Background(cmd).Wait().Stderr
	before, after, found := strings.Cut(trace, "init supercode/cmd/supercode/early ")
	if !found || strings.Contains(before, "init os ") || !strings.Contains(after, "init os ") {
		t.Errorf("package early does not come before the libraries:\n%s", trace)
	}
	if strings.Contains(trace, "modelcontextprotocol") {
		t.Error("supercode links the MCP SDK, which slows its every start")
	}
}

func TestTheToolsAreNotMistakenForTheDaemon(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	c := connectTools(t, w)
	c.expect(t, "read_messages", toolInput{}, "No unread mail")
	// These are what pkill and killall match.
	for _, file := range []string{"comm", "cmdline"} {
		name, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", c.server.Process.Pid, file))
		must.Pass(t, err)
		if strings.Trim(string(name), "\n\x00") != "supercode-mcp" {
			t.Errorf("the server's %s is %q", file, name)
		}
	}
	must.Pass(t, w.KillDaemon())
	c.expect(t, "read_messages", toolInput{}, "No unread mail")
	w.Must(t, "daemon", "stop")
	c.expect(t, "read_messages", toolInput{}, "No unread mail")
}
