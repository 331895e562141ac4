package connlimit

import (
	"slices"
	"time"
)

// grace is how long a connection to a full port has to show a credential.
const grace = 250 * time.Millisecond

// stranger is a connection to a port that is not known to have a credential. Anybody can make one.
type stranger struct {
	conn  *Conn
	since time.Time
}

// Keep stops the connection from being closed to make room for another. Call it once its client has shown a credential.
func (c *Conn) Keep() {
	l := c.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	l.strangers = slices.DeleteFunc(l.strangers, func(s stranger) bool { return s.conn == c })
}

// Doubt undoes Keep.
func (c *Conn) Doubt() {
	l := c.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	if !c.released {
		l.strangers = append(l.strangers, stranger{c, time.Now()})
	}
}

// makeRoom closes the oldest stranger of a full listener, so that nobody without a credential can keep the others out by holding connections.
func (l *Listener) makeRoom(most int) {
	l.mu.Lock()
	var oldest *Conn
	if l.open >= most && len(l.strangers) > 0 && time.Since(l.strangers[0].since) > grace {
		oldest = l.strangers[0].conn
	}
	l.mu.Unlock()
	if oldest != nil {
		oldest.Close()
	}
}
