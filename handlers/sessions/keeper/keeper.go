// Package keeper lets a hosted harness outlast the daemon. A keeper is a process that
// runs the harness's adapter and guards its tree. The daemon gets a harness.Conn that
// lives across the keeper's private socket.
//
// The keeper writes each event to its spool, and the daemon reads from there. An event's
// Cursor is where it ends in the spool. Nothing leaves the spool until the daemon
// acknowledges it, so the next daemon is given again all that the last had not.
//
// One goroutine makes every call on the adapter and writes the spool, and a call that has
// begun outlasts its daemon. So when a claim is answered, each input that an earlier daemon
// submitted is in the spool as InputAccepted, or the harness will never see it.
package keeper

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

// firstConnectionFD is the connection from the daemon that started the keeper.
const firstConnectionFD = 3

// quietAfter is how long after the last event a keeper gives its spare memory back.
const quietAfter = 500 * time.Millisecond

// keeper is the process's state. Only the goroutine of run uses conn, name and busy.
type keeper struct {
	files  files
	find   func(name string) (harness.Harness, error)
	tree   *proc.Keeper
	spool  *spool
	claims *claims
	// ctx ends, by quit, when the keeper is to end its tree and exit.
	ctx   context.Context
	quit  context.CancelFunc
	tasks chan func()

	conn harness.Conn // nil until the start
	name string
	busy bool
}

// Main is the keeper's process, which Start runs. find gives a harness by its name.
func Main(args []string, find func(name string) (harness.Harness, error)) error {
	if len(args) != 2 {
		return errors.New("a keeper is started by the daemon alone")
	}
	inherited := os.NewFile(firstConnectionFD, "daemon")
	first, err := net.FileConn(inherited)
	if err := errors.Join(err, inherited.Close()); err != nil {
		return err
	}
	k := &keeper{files: files{home.Dir(args[0]), args[1]}, find: find, tasks: make(chan func())}
	k.tree, err = proc.BecomeKeeper()
	if err != nil {
		return err
	}
	k.ctx, k.quit = signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer k.quit()
	k.spool, k.claims = newSpool(k.files.home.Keepers()), newClaims()
	go func() {
		k.serve(first)
		if !k.files.exist() {
			k.quit() // its daemon has gone before there was anything to keep
		}
	}()
	go func() {
		defer k.quit()
		k.claims.watch(k.ctx, k.files, k.tree)
	}()
	k.run()
	return k.files.remove()
}

// run spools the harness's events and makes the daemon's calls, until the keeper quits.
func (k *keeper) run() {
	quiet := time.NewTimer(quietAfter)
	for ended := false; k.ctx.Err() == nil; {
		var events <-chan harness.Event
		var retry <-chan time.Time
		switch {
		case k.spool.full():
			retry = time.After(spillRetry)
		case k.conn != nil && !ended:
			events = k.conn.Events()
		}
		select {
		case <-k.ctx.Done():
		case <-retry:
		case <-quiet.C:
			debug.FreeOSMemory()
		case task := <-k.tasks:
			task()
		case event, open := <-events:
			quiet.Reset(quietAfter)
			ended = !open
			if ended {
				k.busy = false
				k.spool.finish(k.conn.Err())
			} else {
				k.record(event)
			}
		}
	}
	// What the harness says of this end is left out: it would take it for its user's interrupt.
	if k.conn != nil {
		_ = k.conn.Close() // nobody is left to tell
	}
}

func (k *keeper) record(event harness.Event) {
	switch event.Kind {
	case bus.TurnBegan, InputAccepted:
		k.busy = true
	case bus.TurnEnded:
		k.busy = false
	}
	event.At = time.Now().UTC()
	k.spool.append(encodeEvent(event))
}

// start starts the harness, and only then listens: until now there was nothing to claim.
func (k *keeper) start(ctx context.Context, order startOrder) error {
	h, err := k.find(order.Spec.Agent.Harness)
	if err != nil {
		return err
	}
	spec := order.Spec
	spec.Launch = harness.WithTraits(k.tree.Launch, spec.Traits)
	var conn harness.Conn
	if sharer, shares := h.(harness.SharedStarter); shares && order.Shared {
		conn, err = sharer.Share(ctx, spec)
	} else {
		conn, err = h.Start(ctx, spec)
	}
	if err != nil {
		return err
	}
	k.conn, k.name = conn, spec.Agent.Name
	k.spool.startAt(order.After)
	listener, err := home.ListenAt(k.files.socket())
	if err != nil {
		return fmt.Errorf("its keeper cannot listen: %w", err)
	}
	go k.accept(listener)
	proc.UnmapProgram()
	return nil
}

// accept serves until the process exits.
func (k *keeper) accept(listener net.Listener) {
	for {
		socket, err := listener.Accept()
		switch {
		case err != nil: // out of file descriptors, which passes
			time.Sleep(100 * time.Millisecond)
		case k.isAgents(socket):
			socket.Close()
		default:
			go k.serve(socket)
		}
	}
}

// isAgents reports whether a connection may come from a hosted agent, which must not answer its own approvals.
func (k *keeper) isAgents(socket net.Conn) bool {
	peer, err := proc.Peer(socket)
	return err != nil || proc.Kept(peer.PID, k.files.home)
}
