// Package connlimit keeps clients from using up the daemon's file descriptors, without which
// its stores cannot write. A connection past a limit is told which, and closed.
package connlimit

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"supercode/bus/sys/proc"
)

const (
	// The most connections to the Unix socket, and to each TCP port, however many files may be open.
	maxSocket, maxPort = 4096, 1024
	// A refused client has linger to read why. Only the latest maxRefusals are waited for.
	linger      = time.Second
	maxRefusals = 8
)

// Listener is a net.Listener whose Accept gives only the connections that are within the limits.
type Listener struct {
	net.Listener
	// Cost is how many descriptors a connection takes. New makes it one, and it may be raised before Accept.
	Cost int

	refuse   func(conn net.Conn, why string)
	refusing sync.WaitGroup

	mu        sync.Mutex
	open      int
	byClient  map[string]int
	refused   []net.Conn // oldest first
	strangers []stranger // oldest first
	warned    time.Time
	closed    bool
}

// New bounds a TCP or Unix listener. refuse tells a client why it is refused, in the listener's protocol.
func New(inner net.Listener, refuse func(conn net.Conn, why string)) *Listener {
	return &Listener{Listener: inner, Cost: 1, refuse: refuse, byClient: map[string]int{}}
}

// socket is a TCP or Unix connection.
type socket interface {
	net.Conn
	descriptor
	CloseWrite() error
}

// Conn counts against its listener's limits until it is closed.
type Conn struct {
	socket
	listener *Listener
	client   string
	released bool // guarded by the listener's mutex
}

// Close may be called more than once.
func (c *Conn) Close() error {
	defer c.listener.release(c)
	return c.socket.Close()
}

// Accept gives a *Conn.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		conn := accepted.(socket)
		client := clientOf(conn)
		_, isPort := conn.(*net.TCPConn)
		l.makeRoom(l.most(isPort))
		if why := l.admit(conn, client, isPort); why != "" {
			l.turnAway(conn, why)
			continue
		}
		admitted := &Conn{socket: conn, listener: l, client: client}
		if isPort {
			admitted.Doubt()
		}
		return admitted, nil
	}
}

// most is how many connections it takes. The ports get less than the socket, since other users can reach
// them, and must not lock the owner's commands out.
func (l *Listener) most(isPort bool) int {
	if isPort {
		return min(maxPort, FileLimit()/8/l.Cost)
	}
	return min(maxSocket, FileLimit()/2)
}

// admit counts a connection, or says why not. One client gets less than all, so that it locks no other out.
func (l *Listener) admit(conn socket, client string, isPort bool) (whyNot string) {
	files, most := FileLimit(), l.most(isPort)
	remedy := "close some"
	if files < 8*maxPort {
		remedy = "close some, or " + raiseLimit(files)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.open >= most:
		return fmt.Sprintf("the daemon takes %d connections here at once; %s", most, remedy)
	case client != "" && l.byClient[client] >= most*3/4:
		return fmt.Sprintf("the daemon takes %d connections from one client at once; %s", most*3/4, remedy)
	case number(conn) >= ceiling(files, !isPort && (client == "" || l.byClient[client] == 0)):
		return "the daemon is short of file descriptors; " + raiseLimit(files)
	}
	l.open++
	l.byClient[client]++
	return ""
}

func (l *Listener) release(c *Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.released {
		return
	}
	c.released = true
	l.strangers = slices.DeleteFunc(l.strangers, func(s stranger) bool { return s.conn == c })
	l.open--
	l.byClient[c.client]--
	if l.byClient[c.client] == 0 {
		delete(l.byClient, c.client)
	}
}

func (l *Listener) turnAway(conn socket, why string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		conn.Close()
		return
	}
	if time.Since(l.warned) > time.Minute {
		l.warned = time.Now()
		slog.Warn("connections are being refused", "address", l.Addr().String(), "reason", why)
	}
	if len(l.refused) == maxRefusals {
		l.refused[0].Close()
		l.refused = slices.Delete(l.refused, 0, 1)
	}
	l.refused = append(l.refused, conn)
	l.refusing.Go(func() {
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(linger))
		l.refuse(conn, why)
		// Closing with its request unread would reset the connection before the client has read the refusal.
		_ = conn.CloseWrite()
		_, _ = io.Copy(io.Discard, conn)
	})
}

// Close leaves the admitted connections open.
func (l *Listener) Close() error {
	err := l.Listener.Close()
	l.mu.Lock()
	for _, conn := range l.refused {
		conn.Close()
	}
	l.closed = true
	l.mu.Unlock()
	l.refusing.Wait()
	return err
}

// clientOf names the process or the other machine behind a connection. On loopback nothing tells clients apart.
func clientOf(conn socket) string {
	if address, isPort := conn.RemoteAddr().(*net.TCPAddr); isPort {
		if address.IP.IsLoopback() {
			return ""
		}
		return address.IP.String()
	}
	pid, _ := proc.PeerPID(conn)
	if pid == 0 {
		return ""
	}
	return fmt.Sprint("pid ", pid)
}
