package embedded

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"supercode/bus"
	"supercode/bus/sys/connlimit"
	"supercode/bus/sys/home"
	"supercode/bus/sys/httpserve"
)

// linger is how long a client has to hang up once the server is done with it.
const linger = time.Second

// listeners is how other processes get in. nats-server has no Unix listener, and
// cannot hold back its TCP one, so both are accepted here and joined to it.
type listeners struct {
	mu      sync.Mutex
	open    []net.Listener
	socket  string
	address string
	isShut  bool
	// ended is done once the server has shut down.
	ended   context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// Listen binds the Unix socket and the loopback port. Connections wait there for Serve.
func (s *Server) Listen() error {
	l := &s.listeners
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isShut || l.open != nil {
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
	l.ended, l.end = context.WithCancel(context.Background())
	l.open, l.socket, l.address = []net.Listener{connlimit.New(unix, refuse), connlimit.New(tcp, refuse)}, s.home.Socket(), tcp.Addr().String()
	return nil
}

// refuse speaks for the server, as it would itself of too many connections.
func refuse(conn net.Conn, why string) {
	_, _ = fmt.Fprintf(conn, "INFO {\"headers\":true}\r\n-ERR '%s: %s'\r\n", server.ErrTooManyConnections, why)
}

// Access says how a stock client connects. It is valid after Listen.
func (s *Server) Access() bus.Access {
	s.listeners.mu.Lock()
	defer s.listeners.mu.Unlock()
	return bus.Access{
		URL:             "nats://" + s.listeners.address,
		User:            home.BusUser,
		Password:        s.secrets.Outside,
		JetStreamPrefix: strings.TrimSuffix(outsidePrefix, "."),
	}
}

// Serve lets other processes in until ctx ends or the server is closed, and
// then gives nil. Those that are in stay until Close, to hear their replies.
func (s *Server) Serve(ctx context.Context) error {
	l := &s.listeners
	l.mu.Lock()
	open, isShut := l.open, l.isShut
	if open != nil {
		l.running.Add(1)
		defer l.running.Done()
	}
	l.mu.Unlock()
	if open == nil && !isShut {
		return errors.New("the bus cannot serve before it listens")
	}
	defer context.AfterFunc(ctx, l.shut)()
	var accepting sync.WaitGroup
	for _, listener := range open {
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
			s.listeners.running.Go(func() { s.join(conn.(*connlimit.Conn)) })
		}
	}
}

func (s *Server) join(outer *connlimit.Conn) {
	defer outer.Close()
	inner, err := s.nats.InProcessConn()
	if err != nil {
		return
	}
	// A client that reads nothing must not hold up Close.
	defer context.AfterFunc(s.listeners.ended, func() { _ = outer.SetDeadline(time.Now().Add(linger)) })()
	var inbound sync.WaitGroup
	inbound.Go(func() {
		forward(inner, outer)
		inner.Close()
	})
	forward(&admission{conn: outer}, inner)
	// Closing at once could reset the connection before the client has read the server's last words.
	_ = outer.CloseWrite()
	_ = outer.SetReadDeadline(time.Now().Add(linger))
	inbound.Wait()
}

// admission passes on what the server says, and keeps the connection once that is more than a greeting or a refusal, which anybody gets.
type admission struct {
	conn *connlimit.Conn
	kept bool
}

func (a *admission) Write(said []byte) (int, error) {
	if !a.kept && !bytes.HasPrefix(said, []byte("INFO")) && !bytes.HasPrefix(said, []byte("-ERR")) {
		a.kept = true
		a.conn.Keep()
	}
	return a.conn.Write(said)
}

var copyBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// forward reads until from ends, even once to has failed: a client that has gone may
// have left commands to be read, and the other direction must keep moving for that.
func forward(to io.Writer, from io.Reader) {
	buffer := copyBuffers.Get().(*[32 << 10]byte)
	defer copyBuffers.Put(buffer)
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
func (l *listeners) shut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open != nil {
		os.Remove(l.socket)
	}
	for _, listener := range l.open {
		listener.Close()
	}
	l.open, l.isShut = nil, true
}

// wait waits for the connections of listeners that are shut.
func (l *listeners) wait() {
	if l.end != nil {
		l.end()
	}
	l.running.Wait()
}
