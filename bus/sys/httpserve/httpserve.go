// Package httpserve is the set-up that the daemon's HTTP servers share: a port on
// this machine that outlasts a restart, a server that no client can tie up, and
// the reading and answering of a request.
package httpserve

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/sys/connlimit"
)

const (
	// Patience is how long a client may take to send a request, or to accept one write.
	Patience = 30 * time.Second
	// shutdownGrace is how long requests have to say that the daemon is stopping.
	shutdownGrace = time.Second
)

// Serve serves until ctx ends, which ends every request's context too, and
// waits for the handlers. They read bodies with ReadBody.
// A reply may take any time, but each write has Patience.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	return ServeTLS(ctx, listener, nil, handler)
}

// ServeTLS is Serve over TLS, unless config is nil.
func ServeTLS(ctx context.Context, listener net.Listener, config *tls.Config, handler http.Handler) error {
	listener = impatientListener{connlimit.New(listener, func(conn net.Conn, why string) {
		if config != nil {
			conn = tls.Server(conn, config)
		}
		refuse(conn, why)
	})}
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	var conns sync.WaitGroup
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// A handler turns a request with no credential away at once.
			conn := r.Context().Value(connKey{}).(impatientConn)
			conn.Keep()
			defer conn.Doubt()
			if r.ContentLength > bus.MaxHTTPRequest {
				// Once such a reader has overflowed, the server lingers, so that a client that still writes gets its refusal.
				_, _ = io.ReadAll(http.MaxBytesReader(w, io.NopCloser(strings.NewReader(" ")), 0))
				r.Body = tooLarge{}
			}
			handler.ServeHTTP(w, r)
		}),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if secure, is := conn.(*tls.Conn); is {
				conn = secure.NetConn()
			}
			return context.WithValue(ctx, connKey{}, conn)
		},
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
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	_ = server.Shutdown(grace) // Close ends what is left
	server.Close()
	conns.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// Authenticate runs a check that waits for r's client to show its credential. Meanwhile the connection may be closed to make room.
func Authenticate(r *http.Request, check func() error) error {
	conn := r.Context().Value(connKey{}).(impatientConn)
	conn.Doubt()
	defer conn.Keep()
	return check()
}

// connKey finds a request's impatientConn in its context.
type connKey struct{}

// refuse answers a connection for which there is no room. A client takes a reply that comes before its request for a fault.
func refuse(conn net.Conn, why string) {
	if _, err := conn.Read(make([]byte, 1)); err == nil {
		_, _ = fmt.Fprintf(conn, "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\n"+
			"Content-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s\n", len(why)+1, why)
	}
}

// tooLarge stands for a body whose declared length is over the limit, so that none of it is read.
type tooLarge struct{}

func (tooLarge) Read([]byte) (int, error) { return 0, ErrTooLarge }
func (tooLarge) Close() error             { return nil }

type impatientListener struct{ net.Listener }

func (l impatientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return impatientConn{conn.(*connlimit.Conn)}, nil
}

// impatientConn gives up on a client that has stopped reading.
type impatientConn struct{ *connlimit.Conn }

func (c impatientConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(Patience)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
