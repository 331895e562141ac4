package keeping

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"supercode/bus/sys/proc"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
)

func TestTheDaemonThatAKeeperStartsHasNothingOfTheAgents(t *testing.T) {
	s := newStage(t, "codex")
	first := s.install("v1")
	s.must("daemon", "start")
	traits := func(pid int) (all []string) {
		for _, file := range []string{"limits", "environ"} {
			all = append(all, strings.FieldsFunc(string(must.Get(os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file)))(t)), func(r rune) bool { return r == 0 || r == '\n' })...)
		}
		// The shell that lets go of the daemon sets these.
		all = slices.DeleteFunc(all, func(line string) bool {
			return strings.HasPrefix(line, "PWD=") || strings.HasPrefix(line, "SHLVL=") || strings.HasPrefix(line, "_=")
		})
		slices.Sort(all)
		return append(all, fmt.Sprint("priority ", must.Have(syscall.Getpriority(syscall.PRIO_PROCESS, pid))))
	}
	want := traits(s.daemon().PID)
	must.Pass(t, s.Command(t.Context(), "sh", "-c", "ulimit -n 900; exec nice -n 5 supercode agent create worker --harness codex --env ITS_OWN=1").Run())
	running := s.command()
	s.must("message", "send", agent, s.Model.Cue(running.call("codex", "")))
	running.awaitRunning()
	process, itsKeeper := s.tree()
	if its := traits(process.PID); !slices.Contains(its, "ITS_OWN=1") || its[len(its)-1] == want[len(want)-1] {
		t.Fatalf("the agent has %q", its)
	}

	second := s.install("v2")
	must.Pass(t, os.RemoveAll(first))
	s.signalDaemon(syscall.SIGKILL)
	daemon := s.awaitDaemon()
	if got := traits(daemon.PID); !slices.Equal(got, want) {
		t.Errorf("the daemon has\n%q\nand the first had\n%q", got, want)
	}
	if program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", daemon.PID)); program != second+"/supercoded" {
		t.Errorf("the daemon runs from %s", program)
	}
	if slices.Contains(proc.Lineage(daemon), itsKeeper) {
		t.Error("the daemon runs under the keeper")
	}
	s.must("agent", "stop", agent)
	s.wantEnded(process, itsKeeper)
	if s.daemon() != daemon {
		t.Error("the agent's stop has ended the daemon")
	}
}

func TestAnAgentKeepsItsToolsWhenNoReleaseIsInstalled(t *testing.T) {
	s := newStage(t, "claude-code")
	first := s.install("v1")
	s.must("agent", "create", "box")
	s.must("agent", "create", agent, "--harness", "claude-code")
	must.Pass(t, os.RemoveAll(first))
	s.Programs = ""
	s.must("message", "send", agent, s.Model.Cue(model.Reply{MCP: model.Tool("send_message", model.Mail{To: "box", Message: "still here"})}))
	must.Contain(t, "the inbox", s.must("message", "inbox", "--as", "box", "--wait"), "still here")
}
