package linked

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// Wire relays bytes on loopback between a leaf and its hub, and can be cut.
type Wire struct {
	listener net.Listener
	hub      string
	bytes    atomic.Int64
	relaying sync.WaitGroup

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

// NewWire gives a whole wire to the hub at that address.
func NewWire(hub string) (*Wire, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	w := &Wire{listener: listener, hub: hub}
	w.relaying.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			w.relay(near)
		}
	})
	return w, nil
}

func (w *Wire) relay(near net.Conn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cut {
		near.Close()
		return
	}
	far, err := net.Dial("tcp", w.hub)
	if err != nil {
		near.Close()
		return
	}
	w.conns = append(w.conns, near, far)
	for from, to := range map[net.Conn]net.Conn{near: far, far: near} {
		w.relaying.Go(func() {
			_, _ = io.Copy(meter{to, &w.bytes}, from)
			from.Close()
			to.Close()
		})
	}
}

type meter struct {
	to    io.Writer
	count *atomic.Int64
}

func (m meter) Write(p []byte) (int, error) {
	m.count.Add(int64(len(p)))
	return m.to.Write(p)
}

// Address is what the leaf dials.
func (w *Wire) Address() string { return w.listener.Addr().String() }

// Bytes counts what has crossed, both ways, TLS included.
func (w *Wire) Bytes() int64 { return w.bytes.Load() }

// Cut breaks the connections, and every new one until Mend.
func (w *Wire) Cut() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, conn := range w.conns {
		conn.Close()
	}
	w.cut, w.conns = true, nil
}

// Mend lets new connections through again.
func (w *Wire) Mend() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cut = false
}

// Close ends the wire for good.
func (w *Wire) Close() {
	w.listener.Close()
	w.Cut()
	w.relaying.Wait()
}
