package keeping

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"supercode/bus/sys/proc"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestNothingIsLeft(t *testing.T) {
	refused := func(s *stage, args ...string) {
		if result := s.Run(args...); result.Code == 0 || !strings.Contains(result.Stderr, "busy agents: "+agent) {
			s.t.Errorf("want a refusal: %v", result)
		}
	}
	for name, c := range map[string]struct {
		config string
		end    func(*stage)
		// later is true if nothing waits for the end.
		later bool
	}{
		"after a stop": {end: func(s *stage) {
			s.must("daemon", "restart")
			s.must("daemon", "backup", s.Dir+"/backup")
			refused(s, "daemon", "restore", s.Dir+"/backup")
			refused(s, "daemon", "stop")
			s.must("daemon", "stop", "--force")
		}},
		"after a stop with no daemon": {end: func(s *stage) {
			s.signalDaemon(syscall.SIGTERM)
			refused(s, "daemon", "stop")
			s.signalDaemon(syscall.SIGTERM)
			must.Pass(s.t, s.Configure("a daemon cannot start with this"))
			refused(s, "daemon", "stop")
			s.must("daemon", "stop", "--force")
		}},
		"after a stop that meets the start of the next daemon": {end: func(s *stage) {
			must.Pass(s.t, s.KillDaemon())
			if stopped := s.Run("daemon", "stop", "--force"); stopped.Code != 0 || strings.Contains(stopped.Stderr, "is killed") {
				s.t.Errorf("it gave %v", stopped)
			}
		}},
		"after a restore": {end: func(s *stage) {
			s.must("daemon", "backup", s.Dir+"/backup")
			s.must("daemon", "restore", s.Dir+"/backup", "--force")
		}},
		"after Ctrl-C": {end: func(s *stage) { s.signalDaemon(syscall.SIGINT) }},
		"of a deleted home": {later: true, end: func(s *stage) {
			world.Eventually(s.t, "the home is deleted", func() bool { return os.RemoveAll(string(s.State)) == nil })
		}},
		"when no daemon comes": {config: `keeper_timeout = "1s"`, later: true, end: func(s *stage) { s.signalDaemon(syscall.SIGTERM) }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, "codex")
			must.Pass(t, s.Configure(c.config))
			_, running := s.busy("codex", "")
			process, itsKeeper := s.tree()
			daemon := s.daemon()
			c.end(s)
			if c.later {
				s.awaitEnd(itsKeeper)
			}
			s.wantEnded(itsKeeper, process)
			s.awaitEnd(daemon) // it lets go of the home a moment before it exits
			if _, err := running.in.WriteString("x"); err == nil {
				t.Error("the command still runs")
			}
			if status := s.Run("daemon", "status"); (status.Code == 0) != (name == "after a restore") {
				t.Errorf("afterwards: %v", status)
			}
		})
	}
}

func TestAKeeperLeavesTheRestartToAServiceManager(t *testing.T) {
	s := newStage(t, "codex")
	must.Pass(t, s.Configure(`keeper_timeout = "7s"`)) // longer than a keeper leaves to a manager that it does not know
	service := s.Command(t.Context(), "supercoded")
	service.Env = append(service.Env, "INVOCATION_ID=1")
	s.Background(service)
	s.awaitDaemon()
	s.busy("codex", "")
	_, itsKeeper := s.tree()
	s.signalDaemon(syscall.SIGKILL)
	s.awaitEnd(itsKeeper)
	if status := s.Run("daemon", "status"); status.Code == 0 {
		t.Errorf("a daemon was started: %v", status)
	}
}

func TestTheMachineIsKeptAwakeWhileATaskIsOpen(t *testing.T) {
	s := newStage(t, "codex")
	ask, running := s.busy("codex", "")
	var pid int
	world.Eventually(s.t, "sleep is inhibited", func() bool {
		log, _ := os.ReadFile(s.InhibitorLog())
		_, err := fmt.Sscan(string(log), &pid)
		return err == nil
	})
	inhibitor := must.Get(proc.Find(pid))(t)
	running.finish("")
	s.wantAnswer(ask, "ok")
	s.awaitEnd(inhibitor)
}
