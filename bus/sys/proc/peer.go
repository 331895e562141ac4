package proc

import (
	"errors"
	"net"

	"supercode/bus"
)

// Peer gives the process at the other end of a Unix socket.
func Peer(conn net.Conn) (bus.Process, error) {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return bus.Process{}, errors.New("the connection is not a Unix socket")
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return bus.Process{}, err
	}
	var pid int
	var askErr error
	err = raw.Control(func(fd uintptr) { pid, askErr = peerPID(int(fd)) })
	if err := errors.Join(err, askErr); err != nil {
		return bus.Process{}, err
	}
	return Find(pid)
}
