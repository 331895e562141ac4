package leaf

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"supercode/bus/sys/connlimit"
)

// listener is a hub's port on the network. nats-server accepts any number of leaves that have not
// logged in, so it listens on loopback, and is passed only the connections that are within the limits.
type listener struct {
	net.Listener
	stop    context.CancelFunc
	running sync.WaitGroup
}

// origins has each connection to the port, by the address from which the server sees it come.
type origins struct{ conns sync.Map }

func (o *origins) keep(seen net.Addr) {
	if conn, found := o.conns.Load(seen.String()); found {
		conn.(*connlimit.Conn).Keep()
	}
}

// forwardTo passes connections on to the server at that address, until close.
func forwardTo(server string, from net.Listener, origins *origins) *listener {
	ctx, stop := context.WithCancel(context.Background())
	// A leaf speaks only TLS, so it is told nothing, and dials again.
	limited := connlimit.New(from, func(net.Conn, string) {})
	limited.Cost = 3 // its own, and both ends of the one to the server
	l := &listener{Listener: limited, stop: stop}
	l.running.Go(func() {
		for {
			conn, err := l.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil: // out of file descriptors, which passes
				slog.Warn("a link's connection was not accepted", "error", err)
				time.Sleep(100 * time.Millisecond)
			default:
				l.running.Go(func() { forward(ctx, conn.(*connlimit.Conn), server, origins) })
			}
		}
	})
	return l
}

// forward ends both connections when either ends.
func forward(ctx context.Context, outer *connlimit.Conn, server string, origins *origins) {
	defer outer.Close()
	inner, err := (&net.Dialer{}).DialContext(ctx, "tcp", server)
	if err != nil {
		return
	}
	origins.conns.Store(inner.LocalAddr().String(), outer)
	defer origins.conns.CompareAndDelete(inner.LocalAddr().String(), outer)
	closeBoth := func() {
		outer.Close()
		inner.Close()
	}
	defer context.AfterFunc(ctx, closeBoth)()
	var copying sync.WaitGroup
	for _, ends := range [][2]net.Conn{{inner, outer}, {outer, inner}} {
		copying.Go(func() {
			defer closeBoth()
			_, _ = io.Copy(deadlineWriter{ends[0]}, ends[1])
		})
	}
	copying.Wait()
}

// deadlineWriter gives up on a peer that has stopped reading, whose end would otherwise go unnoticed.
type deadlineWriter struct{ conn net.Conn }

func (w deadlineWriter) Write(data []byte) (int, error) {
	_ = w.conn.SetWriteDeadline(time.Now().Add(patience)) // the write fails too
	return w.conn.Write(data)
}

func (l *listener) close() {
	l.Close()
	l.stop()
	l.running.Wait()
}
