// Package keeping proves that hosted agents work on while the daemon is away, and that nothing outlasts a stop.
package keeping

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/sessions/keeper"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

const agent = "worker"

// stage is a world with one hosted agent.
type stage struct {
	*world.World
	t *testing.T
}

func newStage(t *testing.T, harness string) *stage {
	t.Parallel()
	return &stage{world.ForTest(t, harness), t}
}

func (s *stage) must(args ...string) string {
	s.t.Helper()
	return s.Must(s.t, args...)
}

// install copies the programs into a directory of their own and links them from the front of PATH, as package managers do.
func (s *stage) install(release string) (dir string) {
	dir, links := s.Dir+"/"+release, s.Dir+"/links"
	must.Pass(s.t, os.MkdirAll(dir, 0o700))
	must.Pass(s.t, os.MkdirAll(links, 0o700))
	for _, program := range []string{"supercode", "supercoded"} {
		// A file that this process has open for writing could not be run while a parallel test forks.
		must.Pass(s.t, s.Command(s.t.Context(), "cp", filepath.Join(must.Have(world.Binaries()), program), dir).Run())
		must.Pass(s.t, os.RemoveAll(links+"/"+program))
		must.Pass(s.t, os.Symlink(dir+"/"+program, links+"/"+program))
	}
	s.Programs, s.Env["PATH"] = links, links+":"+s.Env["PATH"]
	return dir
}

// command is a shell command that runs until it is let go, and then prints what it was given.
type command struct {
	*stage
	fifo string
	in   *os.File
}

func (s *stage) command() *command {
	c := &command{stage: s, fifo: s.Workspace + "/" + model.Token()}
	must.Pass(s.t, syscall.Mkfifo(c.fifo, 0o600))
	return c
}

// call runs it and then the rest. Codex's shell tool would return after ten seconds, so it is asked to wait.
func (c *command) call(harness, rest string) model.Reply {
	line := "cat " + c.fifo + rest
	if harness == "codex" {
		type exec struct {
			Cmd  string `json:"cmd"`
			Wait int    `json:"yield_time_ms"`
		}
		return model.Reply{Calls: []model.Call{model.Tool("exec_command", exec{line, 30_000})}}
	}
	return model.Reply{Shell: line}
}

func (c *command) awaitRunning() {
	c.t.Helper()
	world.Eventually(c.t, "the command runs", func() bool {
		c.in, _ = os.OpenFile(c.fifo, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return c.in != nil
	})
	c.t.Cleanup(func() { c.in.Close() })
}

// finish fails if the command has ended already.
func (c *command) finish(text string) {
	c.t.Helper()
	must.Get(c.in.WriteString(text))(c.t)
	must.Pass(c.t, c.in.Close())
}

// tree gives the agent's harness and its keeper.
func (s *stage) tree() (harness, itsKeeper bus.Process) {
	s.t.Helper()
	peer := s.Peer(s.t, agent, func(p bus.Peer) bool { return p.PID != 0 })
	itsKeeper, _ = keeper.Process(s.State, peer.Mailbox)
	return must.Get(proc.Find(peer.PID))(s.t), itsKeeper
}

func (s *stage) daemon() bus.Process {
	s.t.Helper()
	return must.Get(proc.Find(must.Get(s.DaemonPID())(s.t)))(s.t)
}

// signalDaemon returns once the daemon has ended of that signal.
func (s *stage) signalDaemon(signal syscall.Signal) {
	s.t.Helper()
	daemon := s.daemon()
	proc.Signal(daemon, signal)
	s.awaitEnd(daemon)
}

// awaitDaemon waits for one, and starts none.
func (s *stage) awaitDaemon() bus.Process {
	s.t.Helper()
	world.Eventually(s.t, "a daemon runs", func() bool { return s.Run("daemon", "status").Code == 0 })
	return s.daemon()
}

func (s *stage) awaitEnd(processes ...bus.Process) {
	s.t.Helper()
	for _, p := range processes {
		must.Pass(s.t, proc.Wait(world.Context(s.t), p))
	}
}

func (s *stage) wantEnded(processes ...bus.Process) {
	s.t.Helper()
	for _, p := range processes {
		if described, runs := proc.Describe(p.PID); runs && described.Process == p {
			s.t.Errorf("%q still runs", described.Args())
		}
	}
}

// wantAnswer waits for an ask's answer, which must be the only one.
func (s *stage) wantAnswer(id, want string) {
	s.t.Helper()
	if got := strings.TrimSpace(s.must("message", "wait", id)); got != want {
		s.t.Errorf("the answer is %q, want %q", got, want)
	}
	if thread := world.MustJSON[[]bus.Message](s.t, s.World, "message", "thread", id); len(thread) != 2 {
		s.t.Errorf("the thread has %d messages: %+v", len(thread), thread)
	}
}

// busy has a new agent take an ask and run a command for it, after which its model gives those replies.
func (s *stage) busy(harness, rest string, then ...model.Reply) (ask string, running *command) {
	s.t.Helper()
	s.must("agent", "create", agent, "--harness", harness)
	running = s.command()
	cue := s.Model.Cue(append([]model.Reply{running.call(harness, rest)}, then...)...)
	ask = s.Ask(s.t, agent, cue)
	running.awaitRunning()
	s.Reaches(s.t, ask, bus.Delivered)
	return ask, running
}

func numbered(n int) (pieces []string) {
	for i := range n {
		pieces = append(pieces, fmt.Sprintf("%d,", i))
	}
	return pieces
}
