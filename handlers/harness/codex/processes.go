package codex

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

// terminalUI is a running `codex` with a screen.
type terminalUI struct {
	bus.Process
	args    []string
	cwd     string
	started time.Time
	ports   []int
	// threads is those that it runs itself, as it does when it is not on the shared app-server.
	threads []string
}

// codexProcesses gives the Codex processes whose arguments are wanted, and what each has open.
func codexProcesses(wanted func(args []string) bool) ([]proc.Description, map[int]proc.Holdings, error) {
	processes := slices.DeleteFunc(proc.All(), func(p proc.Description) bool { return (Harness{}).Role(p) != harness.Host || !wanted(p.Args()) })
	pids := make([]int, len(processes))
	for i, process := range processes {
		pids[i] = process.PID
	}
	held, err := proc.HoldingsOf(pids...)
	return processes, held, err
}

// screenless is the commands of `codex` that can have a thread or a home open, and show neither.
var screenless = []string{"app-server", "exec", "e", "review", "mcp-server", "sandbox", "exec-server", "queue"}

func hasScreen(args []string) bool {
	return !slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(screenless, arg) || arg == "--sandbox-policy-cwd" })
}

// terminalUIs gives those of one home. Every Codex process holds a lock in its home's tmp, which it makes as it starts.
func terminalUIs(codexHome string) (running []terminalUI, _ error) {
	processes, held, err := codexProcesses(hasScreen)
	tmp, locks := home.RealPath(filepath.Join(codexHome, "tmp"))+"/arg0", home.RealPath(locksDir(codexHome))
	for _, process := range processes {
		own := held[process.PID]
		ui := terminalUI{Process: process.Process, args: process.Args(), cwd: own.Cwd, ports: own.Ports}
		for _, path := range own.Locks {
			if id, isThread := lockedThread(path); isThread && filepath.Dir(path) == locks {
				ui.threads = append(ui.threads, id)
			} else if strings.HasPrefix(path, tmp) {
				ui.started = written(path)
			}
		}
		if !ui.started.IsZero() || len(ui.threads) > 0 {
			running = append(running, ui)
		}
	}
	return running, err
}

// lockedThread gives the thread whose lock a file is.
func lockedThread(path string) (string, bool) {
	id, isLock := strings.CutSuffix(filepath.Base(path), ".lock")
	return id, isLock && harness.ValidID(id)
}

// ownThread gives the one of its own threads that the terminal UI shows: the last that it marked or, from
// a release that marks none, the first that it began. The others are its subagents', or were left.
func (ui terminalUI) ownThread(codexHome string) string {
	return slices.MaxFunc(slices.Sorted(slices.Values(ui.threads)), func(a, b string) int {
		return markedAt(codexHome, a).Compare(markedAt(codexHome, b))
	})
}

// privateOptions keep a terminal UI off the shared app-server.
var privateOptions = []string{"--no-daemon", "-p", "--profile", "-c", "--config", "--enable", "--disable", "--oss"}

// outOfReach says why mail cannot enter a terminal UI that runs its own thread.
func (ui terminalUI) outOfReach() string {
	const state = "this Codex is not on the shared app-server"
	for _, arg := range ui.args {
		for _, option := range privateOptions {
			if strings.HasPrefix(arg, option) {
				return state + ", since it was started with " + option + "; start it without that to have mail enter"
			}
		}
	}
	return state + "; to have mail enter, start release " + leastRelease + " or later as plain `codex`, with its feature daemon_auto_start on"
}

// exitWatcher reports the end of processes.
type exitWatcher struct {
	ended   func()
	awaited map[bus.Process]context.CancelFunc
	waiting sync.WaitGroup
}

// await reports the end of these processes, and no longer of any other.
func (w *exitWatcher) await(processes []bus.Process) {
	for process, cancel := range w.awaited {
		if !slices.Contains(processes, process) {
			cancel()
			delete(w.awaited, process)
		}
	}
	for _, process := range processes {
		if w.awaited[process] != nil {
			continue
		}
		ctx, cancel := context.WithCancel(context.Background())
		w.awaited[process] = cancel
		w.waiting.Go(func() {
			if proc.Wait(ctx, process) == nil {
				w.ended()
			}
		})
	}
}

func (w *exitWatcher) close() {
	w.await(nil)
	w.waiting.Wait()
}
