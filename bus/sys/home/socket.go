package home

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
)

const (
	socketName = "daemon.sock"
	// maxSocketPath is what a socket address holds on macOS, which is less than on Linux.
	maxSocketPath = 103
)

// Socket is the daemon's Unix socket. The path may be too long to bind or dial: use Listen and Dial.
func (d Dir) Socket() string { return d.Path(socketName) }

// Listen binds the socket, in place of one that a killed daemon left. The caller
// holds Lock, and removes Socket when it has closed the listener.
func (d Dir) Listen() (net.Listener, error) { return ListenAt(d.Socket()) }

// Dial connects to the socket.
func (d Dir) Dial() (net.Conn, error) { return DialAt(d.Socket()) }

// ListenAt binds a private socket at a path of any length, in place of whatever is there.
func ListenAt(path string) (net.Listener, error) {
	if err := os.RemoveAll(path); err != nil {
		return nil, err
	}
	listener, err := atSocket(path, func(address *net.UnixAddr) (*net.UnixListener, error) {
		return net.ListenUnix("unix", address)
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // the name that it was bound by may be gone
	if err := os.Chmod(path, 0o600); err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

// DialAt connects to a socket at a path of any length.
func DialAt(path string) (net.Conn, error) {
	return atSocket(path, func(address *net.UnixAddr) (net.Conn, error) {
		conn, err := net.DialUnix("unix", nil, address)
		if err != nil {
			return nil, err
		}
		return conn, nil
	})
}

// atSocket calls use with an address of the socket that is short enough. The
// socket itself is always in the home. A long home is reached through a link
// that lasts for this call, in a new private directory, so that no other user
// can predict the name or put something else there.
func atSocket[T any](path string, use func(*net.UnixAddr) (T, error)) (none T, _ error) {
	if len(path) > maxSocketPath {
		short, err := os.MkdirTemp("/tmp", "supercode-") // $TMPDIR may be long too
		if err != nil {
			return none, fmt.Errorf("%s is too long for a socket, and no short link to it can be made: %w", filepath.Dir(path), err)
		}
		defer os.Remove(short)
		link := filepath.Join(short, "home")
		if err := os.Symlink(filepath.Dir(path), link); err != nil {
			return none, err
		}
		defer os.Remove(link)
		path = filepath.Join(link, filepath.Base(path))
	}
	return use(&net.UnixAddr{Net: "unix", Name: path})
}
