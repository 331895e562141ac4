// Package loopback is the set-up that the daemon's HTTP doors share: a port on
// this machine that outlasts a restart, and a server that no client can tie up.
package loopback

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/home"
)

const (
	// Patience is how long a client may take to send a request, or to accept one write.
	Patience = 30 * time.Second
	// lastWords is how long requests have to say that the daemon is stopping.
	lastWords = time.Second
)

func portFile(dir home.Dir, door string) string { return dir.Path("ports", door) }

// Recorded reports whether the door of that name has ever listened, so that clients may know its port.
func Recorded(dir home.Dir, door string) bool {
	_, err := os.Stat(portFile(dir, door))
	return err == nil
}

// Listen binds the port that the door had last. If it had none, or another
// program has taken it, Listen binds a free one and records that.
func Listen(dir home.Dir, door string) (net.Listener, error) { return ListenOn(dir, door, "127.0.0.1") }

// ListenOn is Listen on a host that the owner has chosen.
func ListenOn(dir home.Dir, door, host string) (net.Listener, error) {
	path := portFile(dir, door)
	text, _ := os.ReadFile(path)
	if port, _ := strconv.Atoi(strings.TrimSpace(string(text))); port > 0 {
		listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
		if err == nil {
			return listener, nil
		}
		slog.Warn("a door moves to another port, and its clients must ask for the new address", "door", door, "error", err)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), home.WriteFile(path, []byte(port+"\n"))); err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

// URL is the http address of a listener.
func URL(listener net.Listener) string { return "http://" + listener.Addr().String() }

// Bearer gives the token of a request's Authorization header, or "".
func Bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// Serve serves until ctx ends, which ends every request's context too, and
// waits for the handlers. Reading a body past bus.MaxHTTPRequest fails with an
// *http.MaxBytesError. A reply may take any time, but each write has Patience.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	return ServeTLS(ctx, listener, nil, handler)
}

// ServeTLS is Serve over TLS, unless config is nil.
func ServeTLS(ctx context.Context, listener net.Listener, config *tls.Config, handler http.Handler) error {
	if listener = (impatientListener{listener}); config != nil {
		listener = tls.NewListener(listener, config)
	}
	var conns sync.WaitGroup
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			limit := int64(bus.MaxHTTPRequest)
			if r.ContentLength > limit {
				// Once such a reader has overflowed, the server lingers, so that a client that still writes gets its refusal.
				_, _ = io.ReadAll(http.MaxBytesReader(w, io.NopCloser(strings.NewReader(" ")), 0))
				r.Body = tooLarge{}
			} else {
				r.Body = http.MaxBytesReader(w, r.Body, limit)
			}
			handler.ServeHTTP(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: Patience / 3,
		ReadTimeout:       Patience,
		IdleTimeout:       4 * Patience,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				conns.Add(1)
			case http.StateClosed, http.StateHijacked:
				conns.Done()
			case http.StateActive, http.StateIdle:
			}
		},
	}
	stop := context.AfterFunc(ctx, func() { listener.Close() })
	defer stop()
	err := server.Serve(listener)
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
	defer cancel()
	_ = server.Shutdown(grace) // Close ends what is left
	server.Close()
	conns.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// tooLarge stands for a body whose declared length is over the limit, so that none of it is read.
type tooLarge struct{}

func (tooLarge) Read([]byte) (int, error) { return 0, &http.MaxBytesError{Limit: bus.MaxHTTPRequest} }
func (tooLarge) Close() error             { return nil }

type impatientListener struct{ net.Listener }

func (l impatientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return impatientConn{conn.(*net.TCPConn)}, nil
}

// impatientConn gives up on a client that has stopped reading.
type impatientConn struct{ *net.TCPConn }

func (c impatientConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(Patience)); err != nil {
		return 0, err
	}
	return c.TCPConn.Write(p)
}
