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
	"github.com/fsnotify/fsnotify"

	"supercode/handlers/harness"
)

// listening is an app-server on a socket, made to look like one on its standard streams.
type listening struct {
	harness.Process
	socket *websocket.Conn
	// hear sees each message first.
	hear   func(message []byte)
	unread bytes.Buffer
}

// listen launches an app-server's command with a socket at path, and connects.
func listen(ctx context.Context, launch harness.Launcher, command harness.Command, path string, hear func([]byte)) (harness.Process, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	defer watcher.Close()
	if err := errors.Join(os.RemoveAll(path), watcher.Add(filepath.Dir(path))); err != nil {
		return nil, err
	}
	command.Argv = append(command.Argv, "--listen", "unix://"+path)
	process, err := launch(command)
	if err != nil {
		return nil, err
	}
	for err == nil {
		if _, missing := os.Stat(path); missing == nil {
			l := &listening{Process: process, hear: hear}
			if l.socket, err = dial(ctx, path); err == nil {
				return l, nil
			}
			break
		}
		select {
		case <-watcher.Events:
		case <-process.Done():
			err = cmp.Or(process.Err(), errExited)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	process.Stop()
	_, _ = io.Copy(io.Discard, process.Stdout()) // its end releases the pipe
	return nil, err
}

func (l *listening) Stdin() io.WriteCloser { return l }

func (l *listening) Stdout() io.Reader { return l }

func (l *listening) Write(line []byte) (int, error) {
	return len(line), l.socket.Write(context.Background(), websocket.MessageText, line)
}

func (l *listening) Close() error { return l.socket.CloseNow() }

func (l *listening) Read(p []byte) (int, error) {
	if l.unread.Len() == 0 {
		_, message, err := l.socket.Read(context.Background())
		if err != nil {
			_ = l.Close()
			l.Stop()
			return l.Process.Stdout().Read(p)
		}
		l.hear(message)
		l.unread.Write(append(message, '\n'))
	}
	return l.unread.Read(p)
}
