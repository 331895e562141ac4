package opencode

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// passwordVariables hold the server's password. Without one, version 1 serves anybody.
var passwordVariables = []string{"OPENCODE_SERVER_PASSWORD", "OPENCODE_PASSWORD"}

// server is a running `opencode serve`.
type server struct {
	pipe          *stdio.Pipe
	process       proc.Child
	url, password string
	isV2          bool
}

// startServer returns once the server listens.
func startServer(ctx context.Context, spec harness.Spec) (*server, error) {
	argv := append([]string{Name, "serve", "--hostname", "127.0.0.1"}, spec.Agent.Args...)
	if harness.Option(argv, "--port") == "" {
		port, err := freePort() // its own choice would be a port that its user may want
		if err != nil {
			return nil, err
		}
		argv = append(argv, "--port", port)
	}
	s := &server{password: bus.RandomHex(24)}
	env := maps.Clone(spec.Env)
	delete(env, "OPENCODE_SERVER_USERNAME")
	for _, name := range passwordVariables {
		env[name] = s.password
	}
	var err error
	s.process, err = spec.Launch(proc.Command{Argv: argv, Env: env, Dir: spec.Agent.Cwd})
	if err != nil {
		return nil, err
	}
	banners := make(chan string, 1)
	s.pipe = stdio.New(s.process)
	s.pipe.Run(Name, func(line []byte) {
		if bytes.Contains(line, []byte(listening)) && len(banners) == 0 {
			banners <- string(line)
		}
	}, func(error) {})
	select {
	case banner := <-banners:
		before, url, _ := strings.Cut(banner, listening)
		s.url, s.isV2 = strings.TrimSpace(url), !strings.Contains(before, Name)
		return s, nil
	case <-s.pipe.Ended:
		err = s.pipe.Err()
	case <-ctx.Done():
		err = fmt.Errorf("opencode did not start: %w", ctx.Err())
	}
	s.pipe.Discard()
	return nil, err
}

// listening is in the line that gives the server's URL. Version 1 puts its name in front.
const listening = "server listening on "

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}

// refusal is an answer of the server's with an error status.
type refusal struct {
	status     int
	path, body string
}

func (r *refusal) Error() string {
	return fmt.Sprintf("opencode refuses %s with status %d: %s", r.path, r.status, r.body)
}

func refusedWith(err error, status int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == status
}

// transport uses no proxy, and leaves no connection open.
var transport = &http.Transport{DisableKeepAlives: true}

func (s *server) request(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.SetBasicAuth(Name, s.password)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("opencode's server does not answer: %w", err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(response.Body, 500))
		return nil, &refusal{response.StatusCode, path, string(text)}
	}
	return response.Body, nil
}

// none is the body of a request or an answer that has nothing to say.
type none struct{}

// call makes a request, and parses what it can of the answer.
func call[Answer, Body any](ctx context.Context, s *server, method, path string, body Body) (answer Answer, err error) {
	var text []byte
	if method != http.MethodGet && method != http.MethodDelete {
		if text, err = json.Marshal(body); err != nil {
			return answer, err
		}
	}
	response, err := s.request(ctx, method, path, text)
	if err != nil {
		return answer, err
	}
	defer response.Close()
	text, err = io.ReadAll(response)
	return harness.Parse[Answer](text), err
}

func get[Answer any](ctx context.Context, s *server, path string) (Answer, error) {
	return call[Answer](ctx, s, http.MethodGet, path, none{})
}

func post[Body any](ctx context.Context, s *server, path string, body Body) error {
	_, err := call[none](ctx, s, http.MethodPost, path, body)
	return err
}

func (s *server) delete(ctx context.Context, path string) error {
	_, err := call[none](ctx, s, http.MethodDelete, path, none{})
	return err
}

// follow gives each the server's events from now on. ctx bounds only the connecting.
// The server is stopped if the stream ends, since nothing would be known of its session.
func (s *server) follow(ctx context.Context, path string, each func(event []byte)) error {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)()
	events, err := s.request(lasting, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	// The server has subscribed us only once it sends its first event.
	connected := make(chan struct{})
	connect := sync.OnceFunc(func() { close(connected) })
	s.pipe.Go(func() {
		defer events.Close()
		_, _ = harness.Lines(events, func(line []byte) {
			connect()
			if event, ok := bytes.CutPrefix(line, []byte("data:")); ok {
				each(event)
			}
			select {
			case <-s.pipe.Room():
			case <-s.process.Done():
			}
		})
		s.process.Stop()
	})
	select {
	case <-connected:
		return nil
	case <-s.pipe.Ended:
		return s.pipe.Err()
	}
}
