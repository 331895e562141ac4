package proc

import (
	"errors"
	"net"

	"supercode/bus"
)

// Peer gives the process at the other end of a Unix socket.
func Peer(conn net.Conn) (bus.Process, error) {
	pid, err := PeerPID(conn)
	if err != nil {
		return bus.Process{}, err
	}
	return Find(pid)
}

// PeerPID is Peer's pid alone, which is zero for a process of another pid namespace.
func PeerPID(conn net.Conn) (pid int, _ error) {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return 0, errors.New("the connection is not a Unix socket")
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	var askErr error
	err = raw.Control(func(fd uintptr) { pid, askErr = peerPID(int(fd)) })
	return pid, errors.Join(err, askErr)
}
