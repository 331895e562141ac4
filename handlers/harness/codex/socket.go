package codex

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/coder/websocket"

	"supercode/bus/sys/filewatch"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness/stdio"
)

// listening is an app-server on a socket, made to look like one on its standard streams.
type listening struct {
	proc.Child
	socket *websocket.Conn
	// hear sees each message first.
	hear   func(message []byte)
	unread bytes.Buffer
}

// listen launches an app-server's command with a socket at path, and connects.
func listen(ctx context.Context, launch proc.Launcher, command proc.Command, path string, hear func([]byte)) (proc.Child, error) {
	var files filewatch.Watcher
	defer files.Close()
	changed := make(chan struct{}, 1)
	if err := errors.Join(os.RemoveAll(path), files.Watch(changed, filepath.Dir(path))); err != nil {
		return nil, err
	}
	command.Argv = append(command.Argv, "--listen", "unix://"+path)
	process, err := launch(command)
	if err != nil {
		return nil, err
	}
	for err == nil {
		if _, missing := os.Stat(path); missing == nil {
			l := &listening{Child: process, hear: hear}
			l.socket, err = dial(ctx, path)
			if err == nil {
				return l, nil
			}
			break
		}
		select {
		case <-changed:
		case <-process.Done():
			err = cmp.Or(process.Err(), errors.New("codex exited before it listened"))
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	process.Stop()
	return nil, errors.Join(err, stdio.Ignore(process.Stdout()))
}

func (l *listening) Stdin() io.WriteCloser { return l }

func (l *listening) Stdout() io.Reader { return l }

// Write takes whole lines, and sends each as a message.
func (l *listening) Write(lines []byte) (written int, _ error) {
	for line := range bytes.Lines(lines) {
		if err := l.socket.Write(context.Background(), websocket.MessageText, line); err != nil {
			return written, err
		}
		written += len(line)
	}
	return written, nil
}

func (l *listening) Close() error { return l.socket.CloseNow() }

func (l *listening) Read(p []byte) (int, error) {
	if l.unread.Len() == 0 {
		_, message, err := l.socket.Read(context.Background())
		if err != nil {
			_ = l.Close()
			l.Stop()
			return l.Child.Stdout().Read(p)
		}
		l.hear(message)
		l.unread.Write(append(message, '\n'))
	}
	return l.unread.Read(p)
}
