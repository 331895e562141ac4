// Package relay proves, from the scripted model's record, what becomes of mail
// for Claude Code sessions that people run in their own terminals.
package relay

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness/claude/peer"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

var (
	words   = regexp.MustCompile(`tok[0-9a-f]{8}`)
	senders = regexp.MustCompile(`<cross-session-message from="([^"]+)"`)
	mailIDs = regexp.MustCompile(`<mail (m-[0-9a-f]{24})`)
	started = regexp.MustCompile(`a relay started.* name=(\S+) pid=(\d+)`)
)

// office is a world with terminals in it.
type office struct{ *world.World }

func newOffice(t *testing.T, harnesses ...string) *office {
	return &office{world.ForTest(t, harnesses...)}
}

func does(reply model.Reply) model.Part { return func(model.Request) model.Reply { return reply } }

func runs(command string) model.Part { return does(model.Reply{Shell: command}) }

func last(pattern *regexp.Regexp, r model.Request) string {
	found := pattern.FindAllStringSubmatch(r.Fresh().Text(), -1)
	if len(found) == 0 {
		return "none"
	}
	return found[len(found)-1][1]
}

// sendsBack answers the sender with Claude Code's own tool.
func sendsBack(texts ...string) model.Part {
	return func(r model.Request) (reply model.Reply) {
		for _, text := range texts {
			reply.Calls = append(reply.Calls, model.Tool(peer.Tool, peer.Call{To: last(senders, r), Message: text}))
		}
		return reply
	}
}

// replies answers with the command that the envelope teaches.
func replies(text string) model.Part {
	return func(r model.Request) model.Reply {
		return model.Reply{Shell: "supercode message reply " + last(mailIDs, r) + " " + text}
	}
}

// open starts Claude Code in a terminal, and waits until mail can reach it under that name.
func (o *office) open(t *testing.T, name string, args ...string) *terminal.Terminal {
	t.Helper()
	term := terminal.ClaudeForTest(t, o.World, terminal.Options{}, append(args, "--name", name)...)
	o.Must(t, "who")
	o.Peer(t, name, func(p bus.Peer) bool { return p.Door == bus.RelayDoor && p.PID == term.Process.PID })
	return term
}

func (o *office) settled(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		o.Rests(t, name)
	}
}

func (o *office) post(t *testing.T, args ...string) bus.Progress {
	t.Helper()
	return world.MustJSON[bus.Progress](t, o.World, append([]string{"message", "send"}, args...)...)
}

// relays gives the running relays by name.
func (o *office) relays() map[string]bus.Process {
	running := map[string]bus.Process{}
	for _, line := range started.FindAllStringSubmatch(o.DaemonLog(), -1) {
		pid, _ := strconv.Atoi(line[2])
		if process, err := proc.Find(pid); err == nil {
			name, _, _ := strings.Cut(strings.TrimPrefix(line[1], "sc-"), "-on-")
			running[name] = process
		}
	}
	return running
}

func (o *office) socket(process bus.Process) string {
	return o.Getenv("XDG_RUNTIME_DIR") + "/cc-socks/" + strconv.Itoa(process.PID) + ".sock"
}

func receipts(t *testing.T, report bus.Report, want ...bus.State) {
	t.Helper()
	var states []bus.State
	for _, receipt := range report.Receipts {
		states = append(states, receipt.State)
	}
	if !slices.Equal(states, want) {
		t.Errorf("the receipts are %+v, want %v", report.Receipts, want)
	}
}
