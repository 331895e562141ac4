package keeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/connlimit"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

// smallRuntime has Go spend little on each keeper, whose heap is mostly what the daemon's libraries leave as they are initialised.
var smallRuntime = []string{"GOMAXPROCS=1", "GOGC=25", "GODEBUG=memprofilerate=0,disablethp=1"}

// Order says what a new keeper is to run.
type Order struct {
	// Spec's Launch is not used: the keeper launches the harness, with Spec.Traits.
	Spec harness.Spec
	// Shared has a harness.SharedStarter started in the way that its terminal UI can join.
	Shared bool
	// After is below every cursor that the keeper will give.
	After int64
}

// Start starts an agent's harness under a new keeper, in place of any that it has. ctx bounds only the start.
func Start(ctx context.Context, dir home.Dir, terms Terms, order Order) (*Conn, error) {
	if err := connlimit.CheckRoom(); err != nil {
		return nil, err
	}
	f := files{dir, order.Spec.Agent.ID}
	if err := errors.Join(End(dir, f.mailbox), os.MkdirAll(dir.Keepers(), 0o700)); err != nil {
		return nil, err
	}
	socket, keeper, err := spawn(f)
	if err != nil {
		return nil, fmt.Errorf("its keeper cannot be run: %w", err)
	}
	c := connect(f, keeper, socket)
	if err = f.write(keeper); err == nil {
		c.state, err = call(ctx, c, startMethod, startOrder{terms, order.Spec, order.Shared, order.After})
	}
	return c.begin(err)
}

// spawn starts a keeper's process, and gives a connection to it.
func spawn(f files) (net.Conn, bus.Process, error) {
	program, err := proc.Self()
	if err != nil {
		return nil, bus.Process{}, err
	}
	// The daemon's own stderr may be a pipe that ends with it.
	log, err := os.OpenFile(f.home.DaemonLog(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, bus.Process{}, err
	}
	defer log.Close()
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, bus.Process{}, err
	}
	defer ours.Close()
	defer theirs.Close()
	cmd := &exec.Cmd{
		Path: program, Args: []string{proc.KeeperName, string(f.home), f.mailbox}, Dir: "/",
		Env:    append(client.DaemonEnvironment(f.home), smallRuntime...),
		Stderr: log, ExtraFiles: []*os.File{theirs},
		// A signal to the daemon's process group must not reach it.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		return nil, bus.Process{}, err
	}
	keeper, err := proc.Find(cmd.Process.Pid)
	go func() {
		_ = proc.Wait(context.Background(), keeper) // this takes no thread, as Wait below would for as long as the keeper runs
		_ = cmd.Wait()                              // daemon.log says why it failed
	}()
	if err != nil {
		return nil, keeper, err
	}
	socket, err := net.FileConn(ours)
	return socket, keeper, err
}

func socketPair() (a, b *os.File, _ error) {
	// macOS cannot make them closed on exec in one call.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "keeper"), os.NewFile(uintptr(fds[1]), "daemon"), nil
}

// Claim takes over the keeper that an earlier daemon left. Its Events begin after the last cursor that was
// acknowledged. A keeper that cannot be claimed is ended, unless ctx was cancelled.
func Claim(ctx context.Context, dir home.Dir, mailbox string, terms Terms) (*Conn, error) {
	c, err := dial(files{dir, mailbox})
	if err != nil {
		return nil, errors.Join(err, End(dir, mailbox))
	}
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			c.Detach()
		}
	})
	defer stop()
	c.state, err = call(ctx, c, claimMethod, terms)
	if errors.Is(ctx.Err(), context.Canceled) {
		c.Detach()
		return nil, ErrDetached
	}
	if err == nil && c.state.Protocol != protocol {
		err = fmt.Errorf("its keeper is of supercode %s, with which this release cannot talk", c.state.Version)
	}
	return c.begin(err)
}

func dial(f files) (*Conn, error) {
	keeper, ours := Process(f.home, f.mailbox)
	if !ours || !proc.Alive(keeper) {
		return nil, ErrLost
	}
	socket, err := home.DialAt(f.socket())
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrLost, err)
	}
	return connect(f, keeper, socket), nil
}

// Busy gives the names of the agents whose keepers have a turn running. It claims none.
func Busy(ctx context.Context, dir home.Dir) (names []string) {
	for _, mailbox := range List(dir) {
		c, err := dial(files{dir, mailbox})
		if err != nil {
			continue
		}
		asking, cancel := context.WithTimeout(ctx, 5*time.Second)
		stop := context.AfterFunc(asking, c.Detach)
		// One that does not answer may be in a call, and so at work.
		if s, err := call(asking, c, statusMethod, bus.None{}); s.Busy || errors.Is(err, ErrDetached) {
			names = append(names, cmp.Or(s.Name, mailbox))
		}
		stop()
		cancel()
		c.Detach()
	}
	return names
}
