package embedded

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/httpserve"
)

// linger is how long a client has to hang up once the server is done with it.
const linger = time.Second

// gate is how other processes get in. nats-server has no Unix listener, and
// cannot hold back its TCP one, so both are accepted here and joined to it.
type gate struct {
	mu        sync.Mutex
	listeners []net.Listener
	socket    string
	address   string
	isShut    bool
	// ended is done once the server has shut down.
	ended   context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// Listen binds the Unix socket and the loopback port. Connections wait there for Serve.
func (s *Server) Listen() error {
	g := &s.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isShut || g.listeners != nil {
		return errors.New("the bus listens already, or is closed")
	}
	tcp, err := httpserve.Listen(s.home, "bus", httpserve.Host)
	if err != nil {
		return err
	}
	unix, err := s.home.Listen()
	if err != nil {
		tcp.Close()
		return err
	}
	g.ended, g.end = context.WithCancel(context.Background())
	g.listeners, g.socket, g.address = []net.Listener{unix, tcp}, s.home.Socket(), tcp.Addr().String()
	return nil
}

// Access says how a stock client connects. It is valid after Listen.
func (s *Server) Access() bus.Access {
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	return bus.Access{
		URL:             "nats://" + s.gate.address,
		User:            home.BusUser,
		Password:        s.secrets.Outside,
		JetStreamPrefix: strings.TrimSuffix(outsidePrefix, "."),
	}
}

// Serve lets other processes in until ctx ends or the server is closed, and
// then gives nil. Those that are in stay until Close, to hear their replies.
func (s *Server) Serve(ctx context.Context) error {
	g := &s.gate
	g.mu.Lock()
	listeners, isShut := g.listeners, g.isShut
	if listeners != nil {
		g.running.Add(1)
		defer g.running.Done()
	}
	g.mu.Unlock()
	if listeners == nil && !isShut {
		return errors.New("the bus cannot serve before it listens")
	}
	defer context.AfterFunc(ctx, g.shut)()
	var accepting sync.WaitGroup
	for _, listener := range listeners {
		accepting.Go(func() { s.accept(listener) })
	}
	accepting.Wait()
	return nil
}

func (s *Server) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of file descriptors, which passes
			slog.Warn("a connection was not accepted", "error", err)
			time.Sleep(100 * time.Millisecond)
		default:
			s.gate.running.Go(func() { s.bridge(conn) })
		}
	}
}

func (s *Server) bridge(outer net.Conn) {
	defer outer.Close()
	inner, err := s.nats.InProcessConn()
	if err != nil {
		return
	}
	// A client that reads nothing must not hold up Close.
	defer context.AfterFunc(s.gate.ended, func() { _ = outer.SetDeadline(time.Now().Add(linger)) })()
	var inbound sync.WaitGroup
	inbound.Go(func() {
		pump(inner, outer)
		inner.Close()
	})
	pump(&curtain{to: outer, synced: s.log.awaitAppend}, inner)
	// Closing at once could reset the connection before the client has read the server's last words.
	if halves, ok := outer.(interface{ CloseWrite() error }); ok {
		_ = halves.CloseWrite()
	}
	_ = outer.SetReadDeadline(time.Now().Add(linger))
	inbound.Wait()
}

var pumpBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// pump reads until from ends, even once to has failed: a client that has gone may
// have left commands to be read, and the other direction must keep moving for that.
func pump(to io.Writer, from io.Reader) {
	buffer := pumpBuffers.Get().(*[32 << 10]byte)
	defer pumpBuffers.Put(buffer)
	for {
		n, err := from.Read(buffer[:])
		if n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				to = io.Discard
			}
		}
		if err != nil {
			return
		}
	}
}

// shut stops accepting.
func (g *gate) shut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.listeners != nil {
		os.Remove(g.socket)
	}
	for _, listener := range g.listeners {
		listener.Close()
	}
	g.listeners, g.isShut = nil, true
}

// wait waits for the connections of a gate that is shut.
func (g *gate) wait() {
	if g.end != nil {
		g.end()
	}
	g.running.Wait()
}
