package codex

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
)

// sharing is a conn on an app-server that a terminal UI uses too. A plain `codex
// resume` would leave the thread on the home's shared app-server, with the
// variables of whichever terminal started that.
type sharing struct {
	*conn
	spec   harness.Spec
	params threadParams
	socket string
	// stirred has the threads of which there is news, and followed is closed when follow returns.
	stirred  chan string
	followed chan struct{}
	// next is the thread to which the terminal UI has gone. It is guarded by conn.mu.
	next *summary
}

// Share implements harness.SharedStarter.
func (Harness) Share(ctx context.Context, spec harness.Spec) (harness.SharedConn, error) {
	s := &sharing{spec: spec, socket: filepath.Join(spec.Scratch, "codex.sock"), stirred: make(chan string, 256), followed: make(chan struct{})}
	launch := spec.Launch
	spec.Launch = func(command proc.Command) (proc.Child, error) {
		// A thread that the terminal UI starts has the server's settings, not those of ours.
		if len(spec.MCP) > 0 {
			for _, setting := range serverSettings(harness.Server{Program: spec.MCP[0], Home: spec.MCPEnv[home.Variable]}) {
				command.Argv = append(command.Argv, "--config="+strings.Join(setting.Path, ".")+"="+setting.Value)
			}
		}
		return listen(ctx, launch, command, s.socket, s.hear)
	}
	var err error
	s.conn, err = start(ctx, spec, func(_ *conn, config settings, options options) threadParams {
		s.params = agentThread(spec, config, options)
		return s.params
	})
	if err != nil {
		return nil, err
	}
	go s.follow(s.session.ID)
	return s, nil
}

// Terminal implements harness.SharedConn.
func (s *sharing) Terminal(ctx context.Context) ([]string, error) {
	argv := []string{program, "resume", s.session.ID, "--remote", "unix://" + s.socket}
	for _, flag := range [][2]string{{"--model", s.params.Model}, {"--sandbox", s.params.Sandbox}, {"--ask-for-approval", s.params.ApprovalPolicy}} {
		if flag[1] != "" {
			argv = append(argv, flag[0]+"="+flag[1])
		}
	}
	if slices.Contains(s.spec.Agent.Args, "--no-alt-screen") {
		argv = append(argv, "--no-alt-screen")
	}
	return argv, s.store(ctx, s.session.ID, s.session.Transcript)
}

// store makes Codex write a thread that has had no turn, since only a stored one can be joined.
func (s *sharing) store(ctx context.Context, id, transcript string) error {
	if _, err := os.Stat(transcript); err == nil {
		return nil
	}
	_, err := jsonrpc.Call[jsonrpc.Empty](ctx, &s.peer, "thread/name/set", struct {
		Thread string `json:"threadId"`
		Name   string `json:"name"`
	}{id, s.spec.Agent.Name})
	return err
}

func (s *sharing) hear(message []byte) {
	if !bytes.Contains(message, []byte(`"thread/started"`)) && !bytes.Contains(message, []byte(`"thread/status/changed"`)) {
		return
	}
	news := harness.Parse[struct {
		Params struct {
			ThreadID string
			Thread   thread
		}
	}](message)
	s.stir(news.Params.ThreadID + news.Params.Thread.ID)
}

func (s *sharing) stir(id string) {
	select {
	case s.stirred <- id:
	default: // its next turn is news again
	}
}

// follow finds the threads that the terminal UI goes to: those that it loads, and loaded ones that start a turn.
func (s *sharing) follow(first string) {
	defer close(s.followed)
	ctx, left := context.Background(), map[string]bool{} // every call ends with the process
	for shown := first; ; {
		var id string
		select {
		case <-s.Ended:
			return
		case id = <-s.stirred:
		}
		if id == shown {
			continue
		}
		read, err := jsonrpc.Call[struct{ Thread summary }](ctx, &s.peer, "thread/read", target{Thread: id})
		t := read.Thread
		if err != nil || t.isHelper() || !t.activity().Live() {
			delete(left, id)
			continue
		}
		if left[id] && !t.activity().InTurn() {
			continue
		}
		var resumed threadResult
		if err = s.store(ctx, id, t.Path); err == nil {
			resumed, err = jsonrpc.Call[threadResult](ctx, &s.peer, "thread/resume", threadParams{Thread: id, ExcludeTurns: true})
		}
		if err != nil {
			slog.Warn("Codex's terminal UI was not followed to another thread", "thread", id, "error", err)
			continue
		}
		s.locked(func() { s.chosen = &resumed.policy })
		s.move(ctx, t)
		// Or it would stay loaded, and locked against every other Codex.
		_, _ = jsonrpc.Call[jsonrpc.Empty](ctx, &s.peer, "thread/unsubscribe", target{Thread: shown})
		left[shown], shown = true, id
	}
}

func (s *sharing) settled() bool { return !s.busy() && len(s.inputs) == 0 }

// move has Session take up a thread, once the one that is ours has nothing under way.
func (s *sharing) move(ctx context.Context, to summary) {
	s.locked(func() { s.next = &to })
	for moved := false; !moved; {
		s.await(ctx, s.settled)
		s.locked(func() { s.output(bus.Output{Kind: harness.SessionChanged}) })
		s.await(ctx, func() bool { return s.next == nil || !s.settled() })
		s.locked(func() { moved = s.next == nil || s.gone })
	}
}

// Session is where the thread changes, since no input can be on its way during the call.
func (s *sharing) Session() bus.Session {
	s.locked(func() {
		to := s.next
		if to == nil || !s.settled() {
			return
		}
		s.session.ID, s.session.Transcript, s.session.Cwd, s.session.Model = to.ID, to.Path, to.Cwd, to.Model
		s.thread, s.next, s.stored, s.notices = to.ID, nil, cursorAtEnd(to.Path), nil
		if turn := s.turns[to.ID]; turn != "" {
			s.begin(turn)
		}
	})
	return s.conn.Session()
}

func (s *sharing) Close() error {
	err := s.conn.Close()
	<-s.followed
	return err
}
