package keeper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
	"supercode/scripts/lab/must"
)

// The test binary is also the keeper, and an agent that tries to claim its own.
func TestMain(m *testing.M) {
	proc.Guard()
	switch {
	case os.Args[0] == proc.KeeperName:
		if err := Main(os.Args[1:], func(string) (harness.Harness, error) { return shell{}, nil }); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	case len(os.Args) == 3 && os.Args[1] == "claim":
		_, err := call(context.Background(), must.Have(dial(files{home.Dir(os.Args[2]), agent})), claimMethod, patient)
		fmt.Println("claim:", err)
	default:
		os.Exit(m.Run())
	}
	syscall.Exit(0)
}

// shell is a harness whose every input is a shell command, and whose turn is what that prints.
type shell struct{}

func (shell) Info() harness.Info { return harness.Info{Name: "shell"} }

func (shell) Start(_ context.Context, spec harness.Spec) (harness.Conn, error) {
	process, err := spec.Launch(proc.Command{Argv: spec.Agent.Args, Env: spec.Env, Dir: "/"})
	if err != nil {
		return nil, err
	}
	c := shellConn{stdio.New(process), bus.Session{ID: "s", Process: process.ID(), Guardian: process.Guardian()}}
	c.Run("sh", func(line []byte) {
		if string(line) == "END" {
			c.Output(bus.Output{Kind: bus.TurnEnded, End: &bus.Turn{Status: bus.TurnCompleted}})
		} else {
			c.Output(bus.Output{Kind: bus.TextDelta, Text: string(line)})
		}
	}, func(error) {})
	return c, nil
}

type shellConn struct {
	*stdio.Pipe
	session bus.Session
}

func (c shellConn) Session() bus.Session         { return c.session }
func (shellConn) Capabilities() bus.Capabilities { return bus.Capabilities{} }

func (c shellConn) Submit(_ context.Context, in harness.Input) (bus.Outcome, error) {
	if in.SteerOnly {
		return "", fmt.Errorf("the shell: %w", harness.ErrIdle)
	}
	c.Output(bus.Output{Kind: bus.TurnBegan})
	return bus.Started, c.Send([]byte(in.Text + "\necho END"))
}

func (shellConn) Interrupt(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func (shellConn) Respond(_ context.Context, id string, _ bus.Decision, _ string) error {
	return bus.Errorf(bus.NotFound, "no request %s", id)
}

func (shellConn) Recall(_ context.Context, _ int64, each func(string)) error {
	each("first")
	each("second")
	return nil
}

const agent = "worker"

var patient = Terms{Timeout: time.Hour, Supervised: true}

func newHome(t *testing.T) home.Dir {
	dir := home.Dir(t.TempDir())
	must.Pass(t, os.WriteFile(dir.Lock(), nil, 0o600))
	t.Cleanup(func() {
		must.Pass(t, EndAll(dir))
		if log, _ := os.ReadFile(dir.DaemonLog()); strings.Contains(string(log), "DATA RACE") || t.Failed() {
			t.Errorf("the keeper's log:\n%s", log)
		}
	})
	return dir
}

func shellOrder(program string) Order {
	return Order{After: 1000, Spec: harness.Spec{
		Agent: bus.Agent{ID: agent, Name: "Worker", Args: []string{program}}, Env: map[string]string{"PATH": "/usr/bin:/bin"},
	}}
}

func start(t *testing.T, dir home.Dir, terms Terms) *Conn {
	c := must.Get(Start(bounded(t), dir, terms, shellOrder("sh")))(t)
	t.Cleanup(c.Detach)
	return c
}

func reclaim(t *testing.T, dir home.Dir) *Conn {
	c := must.Get(Claim(bounded(t), dir, agent, patient))(t)
	t.Cleanup(c.Detach)
	return c
}

func submit(t *testing.T, c *Conn, command string) {
	must.Get(c.Submit(bounded(t), harness.Input{ID: "in", Text: command}))(t)
}

// readTurn gives the events up to the end of a turn, or of the session.
func readTurn(t *testing.T, c *Conn) (events []harness.Event) {
	for ctx := bounded(t); ; {
		select {
		case event, open := <-c.Events():
			if !open {
				return events
			}
			if events = append(events, event); event.Kind == bus.TurnEnded {
				return events
			}
		case <-ctx.Done():
			t.Fatalf("the turn did not end after %d events", len(events))
		}
	}
}

// run gives the lines that a command prints.
func run(t *testing.T, c *Conn, command string) (lines []string) {
	submit(t, c, command)
	for _, event := range readTurn(t, c) {
		if event.Kind == bus.TextDelta {
			lines = append(lines, event.Text)
		}
	}
	return lines
}

// family starts an orphan in a session of its own, and gives it with the shell and the keeper.
func family(t *testing.T, c *Conn) []bus.Process {
	var pid int
	must.Get(fmt.Sscan(run(t, c, "sh -c 'set -m; sleep 600 >/dev/null 2>&1 & echo $!' 2>/dev/null")[0], &pid))(t)
	return []bus.Process{must.Get(proc.Find(pid))(t), c.Session().Process, c.Keeper()}
}

func awaitEnd(t *testing.T, processes []bus.Process) {
	t.Helper()
	for _, p := range processes {
		must.Pass(t, proc.Wait(bounded(t), p))
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("the error is %v, want %v", err, want)
	}
}

// bounded gives a context for a wait, which allows for a loaded machine.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}
