package keeper

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/proc"
	"supercode/bus/sys/programs"
)

const (
	// lookEvery is how often a keeper without a daemon looks whether its home is still there.
	lookEvery = 250 * time.Millisecond
	// The pause before a daemon is started grows to longestPause while daemons fail, or end within steadyAfter.
	firstPause, longestPause = 50 * time.Millisecond, 10 * time.Second
	steadyAfter              = 2 * time.Second
)

// claim is a daemon's hold on the keeper. It lasts as long as its connection.
type claim struct {
	Terms
	socket net.Conn
	daemon bus.Process
	// ended is closed with the connection.
	ended <-chan struct{}
}

// claims knows which daemon has the keeper, and acts while none has.
type claims struct {
	// changed tells watch of a new claim.
	changed chan struct{}

	mu     sync.Mutex
	latest claim
}

func newClaims() *claims { return &claims{changed: make(chan struct{}, 1)} }

// take ends the claim before.
func (c *claims) take(next claim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest.socket != nil && c.latest.socket != next.socket {
		c.latest.socket.Close()
	}
	c.latest = next
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *claims) current() claim {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.latest
}

func (c *claims) heldBy(socket net.Conn) bool { return c.current().socket == socket }

// watch returns when the keeper should end: no daemon has claimed it in time, or its socket has been deleted.
func (c *claims) watch(ctx context.Context, f files, tree *proc.Keeper) {
	for pause := time.Duration(0); ; {
		held, since := c.current(), time.Now()
		select {
		case <-ctx.Done():
			return
		case <-c.changed:
			continue
		case <-held.ended:
		}
		if time.Since(since) > steadyAfter {
			pause = 0
		}
		unclaimed, claimed := context.WithCancel(ctx)
		var restarting sync.WaitGroup
		if !held.Supervised {
			restarting.Go(func() { pause = restartDaemon(unclaimed, held, pause, f, tree) })
		}
		again := c.await(ctx, held.Timeout, f)
		claimed()
		restarting.Wait()
		if !again {
			return
		}
	}
}

// await reports whether a daemon claims the keeper in time.
func (c *claims) await(ctx context.Context, timeout time.Duration, f files) bool {
	for expired := time.After(timeout); f.exist(); {
		select {
		case <-c.changed:
			return true
		case <-time.After(lookEvery):
		case <-expired:
			slog.Warn("a keeper ends its harness, as no daemon has claimed it", "agent", f.mailbox, "for", timeout)
			return false
		case <-ctx.Done():
			return false
		}
	}
	return false
}

// restartDaemon keeps replacing the daemon of a claim, once it has ended, until ctx does. It gives the next pause.
func restartDaemon(ctx context.Context, gone claim, pause time.Duration, f files, tree *proc.Keeper) time.Duration {
	// A daemon that rebuilds its projections lets go of its keepers, and claims them again.
	_ = proc.Wait(ctx, gone.daemon) // if it cannot be watched, its lock keeps a second one out
	for wait := gone.RestartAfter + pause; ; wait = pause {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return pause
		}
		pause = min(max(2*pause, firstPause), longestPause)
		if _, err := os.Stat(f.home.Stopped()); !errors.Is(err, fs.ErrNotExist) || !f.exist() {
			continue
		}
		err := client.Replace(ctx, f.home, programs.Installed(f.home), tree.Disown)
		if err != nil && ctx.Err() == nil {
			slog.Warn("a keeper could not start the daemon", "agent", f.mailbox, "error", err)
		}
	}
}
