package proc

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// awaitReadable waits for a file that Go's poller does not take, which costs a thread. The poller asks
// for reading and writing together, and macOS refuses a kqueue anything but reading. poll(2) asks only for that.
func awaitReadable(ctx context.Context, file *os.File) error {
	cancelled, cancel, err := os.Pipe()
	if err != nil {
		return err
	}
	defer cancelled.Close()
	defer cancel.Close()
	defer context.AfterFunc(ctx, func() { _, _ = cancel.Write([]byte{0}) })()
	files := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLIN}, {Fd: int32(cancelled.Fd()), Events: unix.POLLIN}}
	for {
		_, err := unix.Poll(files, -1)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return err
		case files[0].Revents&unix.POLLIN != 0:
			return nil
		case files[0].Revents != 0:
			return unix.EBADF
		default:
			return ctx.Err()
		}
	}
}
