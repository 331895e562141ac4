package keeping

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness/remote"
	"supercode/handlers/sessions/keeper"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestACommandRunsAcrossARestartAKillAndAnUpgrade(t *testing.T) {
	for _, harness := range []string{"claude-code", "codex", "pi", "opencode", "gemini"} {
		t.Run(harness, func(t *testing.T) {
			s := newStage(t, harness)
			first := s.install("v1")
			ask, running := s.busy(harness, "", model.Reply{Text: "built"})
			process, _ := s.tree()

			s.must("daemon", "restart")
			s.signalDaemon(syscall.SIGKILL)
			s.awaitDaemon()
			s.install("v2")
			must.Pass(t, os.RemoveAll(first))
			s.must("daemon", "restart")

			if now, _ := s.tree(); now != process {
				t.Errorf("the harness was %v, and is %v", process, now)
			}
			output := model.Token()
			running.finish(output)
			conversation := s.Shown(t, output).Items
			s.wantAnswer(ask, "built")
			if asks := conversation.Count("<mail "); asks != 1 || conversation.Has("supercode restarted") {
				t.Errorf("the model was told:\n%s", conversation.Text())
			}
		})
	}
}

func TestATurnThatEndsWhileTheDaemonIsAwayIsLoggedOnce(t *testing.T) {
	s := newStage(t, "claude-code")
	pieces := numbered(3000)
	ask, running := s.busy("claude-code", "", model.Reply{Deltas: pieces, Usage: model.Usage{Input: 100, Output: 7}})
	frontend := s.join()
	s.signalDaemon(syscall.SIGTERM)
	running.finish("done")
	world.Eventually(s.t, "the turn ends", func() bool { return len(keeper.Busy(t.Context(), s.State)) == 0 })
	if status := s.Run("daemon", "status"); status.Code == 0 {
		t.Error("a daemon that was stopped on purpose was started again")
	}

	// The second daemon is given again what the first has logged.
	s.must("daemon", "start")
	s.wantAnswer(ask, strings.Join(pieces, ""))
	s.signalDaemon(syscall.SIGKILL)
	s.awaitDaemon()
	s.must("message", "ask", agent, "next")
	s.wantAnswer(ask, strings.Join(pieces, ""))
	if tokens := s.Rests(t, agent).Tokens; tokens.Input != 10+100+10 || tokens.Output != 5+7+5 {
		t.Errorf("the tokens are %+v", tokens)
	}
	for _, want := range []string{strings.Join(pieces, ""), "ok"} {
		if said := s.hearTurn(frontend, nil); said != want {
			t.Errorf("a frontend heard %d bytes, from %.40q; want %d", len(said), said, len(want))
		}
	}
}

func TestAStreamCarriesOnThroughKillsInMidSentence(t *testing.T) {
	s := newStage(t, "claude-code")
	pieces := numbered(20_000)
	ask, running := s.busy("claude-code", "", model.Reply{Deltas: pieces})
	frontend := s.join()
	running.finish("done")
	said := s.hearTurn(frontend, func(deltas int) {
		if slices.Contains([]int{100, 7000, 14_000}, deltas) {
			s.awaitDaemon()
			s.signalDaemon(syscall.SIGKILL)
		}
	})
	if said != strings.Join(pieces, "") {
		t.Errorf("a frontend heard %d bytes of %d", len(said), len(strings.Join(pieces, "")))
	}
	s.wantAnswer(ask, strings.Join(pieces, ""))
}

func (s *stage) join() *remote.Conn {
	receipt := world.MustJSON[bus.Endpoint](s.t, s.World, "agent", "endpoint", agent)
	conn := must.Get(remote.Join(world.Context(s.t), receipt, receipt.Source, remote.Options{Observe: true}))(s.t)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// hearTurn gives the text of a frontend's events up to a turn's end. They must have no gap.
func (s *stage) hearTurn(frontend *remote.Conn, heard func(deltas int)) string {
	var said strings.Builder
	for deltas, ctx := 0, world.Context(s.t); ; {
		select {
		case event, open := <-frontend.Events():
			switch {
			case !open || event.Kind == remote.Gap || event.Kind == bus.RuntimeEnded:
				s.t.Fatalf("after %d deltas came %q: %v", deltas, event.Kind, frontend.Err())
			case event.Kind == bus.TurnEnded:
				return said.String()
			case event.Kind == bus.TextDelta:
				said.WriteString(event.Text)
				deltas++
				if heard != nil {
					heard(deltas)
				}
			}
		case <-ctx.Done():
			s.t.Fatalf("the turn did not end after %d deltas", deltas)
		}
	}
}

func TestAnApprovalCanBeAnsweredAfterTheGap(t *testing.T) {
	for _, harness := range []string{"claude-code", "codex"} {
		t.Run(harness, func(t *testing.T) {
			s := newStage(t, harness)
			ask, running := s.busy(harness, "", model.Reply{Guarded: "echo x >> first"}, model.Reply{Guarded: "echo x >> second"}, model.Reply{Text: "both"})
			waiting := func(file string) string {
				t.Helper()
				s.Becomes(t, agent, bus.SessionWaiting)
				approvals := world.MustJSON[[]bus.Approval](t, s.World, "approvals")
				if len(approvals) != 1 || !strings.Contains(approvals[0].Summary, file) {
					t.Fatalf("for %s, these wait: %+v", file, approvals)
				}
				return approvals[0].ID
			}
			s.signalDaemon(syscall.SIGTERM)
			running.finish("asked-in-the-gap")
			s.Shown(t, "asked-in-the-gap")
			s.must("daemon", "start")
			s.must("approve", waiting("first"))

			before := waiting("second")
			s.must("daemon", "rebuild")
			if after := waiting("second"); after != before {
				t.Errorf("the approval %s has become %s", before, after)
			}
			s.must("approve", before)
			s.wantAnswer(ask, "both")
			for _, file := range []string{"first", "second"} {
				if text := must.Get(os.ReadFile(s.Workspace + "/" + file))(t); string(text) != "x\n" {
					t.Errorf("%s has %q", file, text)
				}
			}
		})
	}
}

func TestBackgroundWorkEndsInTheGapAndAnswersItsAsk(t *testing.T) {
	s := newStage(t, "claude-code")
	s.must("agent", "create", agent, "--harness", "claude-code")
	running := s.command()
	type bash struct {
		Command    string `json:"command"`
		Background bool   `json:"run_in_background"`
	}
	begin := model.Tool("Bash", bash{model.FreeShell + " 'cat " + running.fifo + "'", true})
	ask := s.Ask(t, agent, s.Model.Cue(model.Reply{Calls: []model.Call{begin}}, model.Reply{Text: "I will report back"}))
	s.Model.On("<task-notification>", model.Reply{Text: "it has passed"})
	running.awaitRunning()
	s.Reaches(t, ask, bus.Delivered)
	s.Rests(t, agent)
	s.must("daemon", "restart")
	s.signalDaemon(syscall.SIGTERM)
	running.finish("ok")
	s.Told(t, "<task-notification>")
	s.wantAnswer(ask, "it has passed")
}

func TestAnAgentsOwnMailWaitsForTheDaemon(t *testing.T) {
	s := newStage(t, "pi")
	ask, running := s.busy("pi", "; touch sending; supercode message send box from-the-gap && echo sent-$?", model.Reply{Text: "mailed"})
	s.must("agent", "create", "box")
	s.signalDaemon(syscall.SIGTERM)
	running.finish("")
	world.Eventually(s.t, "the agent sends", func() bool {
		_, err := os.Stat(s.Workspace + "/sending")
		return err == nil
	})
	s.must("daemon", "start")
	s.Shown(t, "sent-0")
	s.wantAnswer(ask, "mailed")
	must.Contain(t, "the inbox", s.must("message", "inbox", "--as", "box"), "from-the-gap")
}

func TestATurnThatWasCutShortIsToldTheTruth(t *testing.T) {
	for _, harness := range []string{"claude-code", "codex"} {
		for how, cut := range map[string]func(*stage){
			"its keeper is killed": func(s *stage) { must.Pass(s.t, s.KillKeeper(s.Becomes(s.t, agent, bus.SessionBusy).Mailbox)) },
			"a forced stop":        func(s *stage) { s.must("daemon", "stop", "--force") },
		} {
			t.Run(harness+"/"+how, func(t *testing.T) {
				s := newStage(t, harness)
				ask, running := s.busy(harness, "", model.Reply{Text: "carried on"})
				process, itsKeeper := s.tree()
				s.awaitSaved(running.fifo)
				cut(s)
				s.wantAnswer(ask, "carried on")
				s.wantEnded(process, itsKeeper)
				if _, err := running.in.WriteString("x"); err == nil {
					t.Error("the command still runs")
				}
				told := s.Told(t, "supercode restarted").Text()
				for _, truth := range []string{"Nobody interrupted it", "may or may not have finished"} {
					must.Contain(t, "the conversation", told, truth)
				}
				for _, lie := range []string{"The user interrupted", "interrupted by user"} {
					if i := strings.Index(told, lie); i >= 0 {
						t.Errorf("the model was told: %.300s", told[i:])
					}
				}
			})
		}
	}
}

func TestCodexIsStillToldOfARealInterrupt(t *testing.T) {
	s := newStage(t, "codex")
	s.busy("codex", "")
	s.must("agent", "interrupt", agent)
	s.must("message", "ask", agent, "what now?")
	if told := s.Told(t, "what now?"); !told.Has("interrupted on purpose") {
		t.Errorf("the model was told:\n%s", told.Text())
	}
}

// awaitSaved waits until the harness has text in its transcript.
func (s *stage) awaitSaved(text string) {
	world.Eventually(s.t, "the harness saves its turn", func() bool {
		return s.Command(s.t.Context(), "grep", "-rqF", "--include=*.jsonl", text, s.Home).Run() == nil
	})
}
