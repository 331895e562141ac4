package proc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"supercode/bus"
	"supercode/bus/sys/home"
)

// Keeper is this process as the guardian of what it launches. The traits and the
// mark go to the child alone, so that nothing else which this process starts has them.
type Keeper struct {
	self   bus.Process
	family *tree

	mu    sync.Mutex
	child *process // the latest
}

// BecomeKeeper makes this process adopt the orphans below it. From then on it starts processes only through the Keeper.
func BecomeKeeper() (*Keeper, error) {
	self, err := Find(os.Getpid())
	if err != nil {
		return nil, err
	}
	k := &Keeper{self: self, family: newTree(self)}
	return k, adopt(k.family)
}

// Kept reports whether the process with that id runs under a keeper of that home.
func Kept(pid int, dir home.Dir) bool {
	p, _ := Find(pid) // one that has ended has no lineage
	return slices.ContainsFunc(Lineage(p), func(above bus.Process) bool { return IsKeeper(above, dir) })
}

// IsKeeper reports whether p is a keeper of that home.
func IsKeeper(p bus.Process, dir home.Dir) bool {
	args := arguments(p.PID)
	if len(args) < 2 || args[0] != KeeperName {
		return false
	}
	// A home can have several names.
	its, itsErr := os.Stat(args[1])
	ours, err := os.Stat(string(dir))
	return itsErr == nil && err == nil && os.SameFile(its, ours)
}

// Launch is a Launcher. A keeper cannot tell whose an orphan is, so while one
// child runs, each further one gets a guardian, and lasts no longer than the first.
func (k *Keeper) Launch(command Command) (Child, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.child != nil && !k.child.hasEnded() {
		return Launch(command)
	}
	o, err := prepare(command)
	if err != nil {
		return nil, err
	}
	p := &process{name: filepath.Base(command.Argv[0]), done: make(chan struct{})}
	// In a group of its own, its "kill 0" spares the keeper.
	if err := p.startHelper(LauncherName, &syscall.SysProcAttr{Setpgid: true}); err != nil {
		return nil, fmt.Errorf("start a launcher for %s: %w", p.name, err)
	}
	child, _ := stat(p.helper.Process.Pid) // it is not reaped yet, so it is there even if it has exited
	stopping, stop := context.WithCancel(context.Background())
	p.started, p.stop, k.child = started{Process: child.Process, Guardian: k.self}, stop, p
	go func() {
		end, known := supervise(stopping, k.family, child.PID)
		End(k.self) // whatever was orphaned during Disown
		p.finish(end, !known)
	}()
	if err := p.awaitExec(o); err != nil {
		p.Stop()
		p.stdout.Close()
		return nil, fmt.Errorf("cannot run %s: %w", o.Path, err)
	}
	return p, nil
}

func (p *process) hasEnded() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// awaitExec gives the launcher its order. It reports only a failure: an exec closes its end of the pipe.
func (p *process) awaitExec(o order) error {
	if err := json.NewEncoder(p.orders).Encode(o); err != nil {
		return fmt.Errorf("its launcher took no order: %w", err)
	}
	var report started
	err := json.NewDecoder(p.reports).Decode(&report)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return errors.Join(err, report.err())
}

// becomeOrdered replaces a launcher with the program that its Keeper orders. It returns only if that fails.
func becomeOrdered() {
	syscall.CloseOnExec(ordersFD)
	syscall.CloseOnExec(reportsFD)
	_ = json.NewEncoder(os.NewFile(reportsFD, "reports")).Encode(failed(execOrder(os.NewFile(ordersFD, "orders"))))
}

func execOrder(orders io.Reader) error {
	var o order
	if err := json.NewDecoder(orders).Decode(&o); err != nil {
		return err
	}
	keeper, err := Find(os.Getppid())
	if err == nil {
		err = errors.Join(os.Chdir(string(o.Dir)), wearMark(keeper), assume(o.Traits), endWithParent())
	}
	if err != nil {
		return errors.New(err.Error()) // as an Errno it would pass for the program's own
	}
	return syscall.Exec(string(o.Path), convert[string](o.Argv), convert[string](o.Env))
}

// Disown starts cmd outside the keeper's tree, as no child of this process. Its output must go to files.
func (k *Keeper) Disown(cmd *exec.Cmd) error {
	// No scan may see it before its shell has left it to the system.
	k.family.mu.Lock()
	defer k.family.mu.Unlock()
	defer pauseAdoption()()
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `"$0" "$@" &`, cmd.Path}, cmd.Args[1:]...)
	// The reaper of the keeper's child may collect the shell first.
	if err := cmd.Run(); err != nil && !errors.Is(err, syscall.ECHILD) {
		return err
	}
	return nil
}
