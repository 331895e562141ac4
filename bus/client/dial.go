package client

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"supercode/bus/sys/home"
)

// The failures of Dial that callers act on.
var (
	// ErrNoDaemon means that none listens in that home, or that it is shutting down.
	ErrNoDaemon = errors.New("no daemon is running")
	// ErrSandboxed means that this process may not reach the socket, whether or not a daemon runs.
	ErrSandboxed = errors.New("this process is not allowed to reach the daemon's socket")
)

// handshakeTimeout is generous, since a loaded machine is no reason to fail.
const handshakeTimeout = 20 * time.Second

// Dial connects to the daemon of a home, as the owner. The connection is not
// made again if it breaks: it closes, and calls in flight fail.
func Dial(dir home.Dir, options ...nats.Option) (*Client, error) {
	socket, err := dir.Dial()
	if err != nil {
		return nil, dialError(err)
	}
	conn, err := handshake(dir, socket, options)
	if err != nil {
		socket.Close()
		return nil, err
	}
	return New(conn), nil
}

// Close ends the connection, for every client that shares it.
func (c *Client) Close() { c.conn.Close() }

func handshake(dir home.Dir, socket net.Conn, options []nats.Option) (*nats.Conn, error) {
	password, err := dir.BusPassword()
	if errors.Is(err, fs.ErrPermission) {
		return nil, dialError(err)
	}
	if err != nil {
		return nil, fmt.Errorf("the daemon's password cannot be read; `supercode daemon restart --force` makes another: %w", err)
	}
	conn, err := nats.Connect("", append([]nats.Option{
		nats.InProcessServer(dialed{socket}),
		nats.UserInfo(home.BusUser, password),
		nats.NoReconnect(),
		nats.DontRandomize(),
		nats.SkipHostLookup(),
		nats.Timeout(handshakeTimeout),
		nats.PingInterval(0), // the kernel reports the end of a Unix socket's peer
	}, options...)...)
	if err != nil {
		return nil, dialError(err)
	}
	return conn, nil
}

// dialed gives nats.go a connection that is already open.
type dialed struct{ net.Conn }

func (d dialed) InProcessConn() (net.Conn, error) { return d, nil }

// Write leaves it to Read to report that the daemon has hung up, after any reason that it gave.
func (d dialed) Write(data []byte) (int, error) {
	n, err := d.Conn.Write(data)
	if errors.Is(err, syscall.EPIPE) {
		return len(data), nil
	}
	return n, err
}

func dialError(err error) error {
	for _, cause := range []error{fs.ErrPermission, syscall.EROFS, syscall.EAFNOSUPPORT} {
		if errors.Is(err, cause) {
			return fmt.Errorf("%w: %w", ErrSandboxed, err)
		}
	}
	for _, cause := range []error{fs.ErrNotExist, syscall.ECONNREFUSED, syscall.ENOTSOCK, syscall.ECONNRESET, syscall.EPIPE, io.EOF} {
		if errors.Is(err, cause) {
			return fmt.Errorf("%w: %w", ErrNoDaemon, err)
		}
	}
	if errors.Is(err, syscall.ENOTDIR) {
		return fmt.Errorf("%s must name a directory: %w", home.Variable, err)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("the daemon has not answered in time; `supercode daemon restart --force` replaces it (%w)", err)
	}
	if _, why, full := strings.Cut(err.Error(), "maximum connections exceeded: "); full {
		return errors.New("nothing was done, because " + why)
	}
	if errors.Is(err, nats.ErrAuthorization) {
		return fmt.Errorf("bus.password has changed since the daemon started; run `supercode daemon restart --force` (%w)", err)
	}
	return fmt.Errorf("connecting to the daemon: %w", err)
}
