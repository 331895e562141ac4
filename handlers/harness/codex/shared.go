package codex

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
)

// controlSocket is where the app-server that a home's terminal UIs share listens.
func controlSocket(home string) string {
	return filepath.Join(home, "app-server-control", "app-server-control.sock")
}

// shared is a connection to that app-server. It subscribes to no thread, since
// a subscriber keeps a thread loaded and is sent its approvals.
type shared struct {
	peer    jsonrpc.Peer
	socket  *websocket.Conn
	process bus.Process
	ended   chan struct{}

	mu sync.Mutex
	// changed is the threads of which there has been news since they were last read.
	changed map[string]bool
}

// summary is what the server tells of a thread without loading it.
type summary struct {
	ID, Path, Cwd, Model string
	Ephemeral            bool
	Parent               string `json:"parentThreadId"`
	Source               string `json:"threadSource"`
	Status               struct {
		Type        string
		ActiveFlags []string
	}
}

func (t summary) activity() bus.Activity {
	switch {
	case t.Status.Type == "" || t.Status.Type == "notLoaded":
		return bus.SessionGone
	case t.Status.Type != "active":
		return bus.SessionIdle // also after an error, when it takes the next turn like any other
	case len(t.Status.ActiveFlags) > 0:
		return bus.SessionWaiting
	}
	return bus.SessionBusy
}

// isHelper reports whether Codex runs the thread for itself: for a title, a subagent, a review or its memory.
func (t summary) isHelper() bool {
	return t.Ephemeral || t.Parent != "" || slices.Contains([]string{"thread_title", "subagent", "guardian_review", "memory_consolidation"}, t.Source)
}

// dial opens an app-server's WebSocket.
func dial(ctx context.Context, link string) (*websocket.Conn, error) {
	// The link's own path can be too long for a socket's address.
	path, err := filepath.EvalSymlinks(link)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}}
	defer transport.CloseIdleConnections()
	socket, _, err := websocket.Dial(ctx, "ws://localhost/", &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}}) //nolint:bodyclose // the body is the connection
	if err != nil {
		return nil, err
	}
	socket.SetReadLimit(harness.MaxLine)
	return socket, nil
}

// dialShared connects, and calls news whenever a thread changes or the connection ends.
func dialShared(ctx context.Context, home string, news func()) (*shared, error) {
	path := controlSocket(home)
	socket, err := dial(ctx, path)
	if err != nil {
		return nil, err
	}
	s := &shared{socket: socket, ended: make(chan struct{}), changed: map[string]bool{}}
	s.peer.Send = func(message []byte) error { return socket.Write(context.Background(), websocket.MessageText, message) }
	s.peer.Handle = func(r jsonrpc.Request) {
		if r.Method == "thread/started" || r.Method == "thread/status/changed" || r.Method == "thread/closed" {
			about := harness.Parse[struct {
				ThreadID string
				Thread   thread
			}](r.Params)
			s.note(about.ThreadID + about.Thread.ID)
			news()
		}
	}
	go func() {
		defer news()
		defer close(s.ended)
		for {
			_, message, err := socket.Read(context.Background())
			if err != nil {
				s.peer.Close(fmt.Errorf("the connection to Codex's app-server has ended: %w", err))
				return
			}
			s.peer.Receive(message)
		}
	}()
	if err := s.greet(ctx); err != nil {
		s.close()
		return nil, fmt.Errorf("the app-server at %s: %w", path, err)
	}
	return s, nil
}

func (s *shared) greet(ctx context.Context) error {
	if _, err := initialize(ctx, &s.peer); err != nil {
		return err
	}
	about, err := jsonrpc.Call[struct{ Process struct{ ID int } }](ctx, &s.peer, "server/diagnostics", jsonrpc.Empty{})
	if err == nil {
		s.process, err = proc.Find(about.Process.ID)
	}
	if err != nil {
		return err
	}
	loaded, err := jsonrpc.Call[struct{ Data []string }](ctx, &s.peer, "thread/loaded/list", jsonrpc.Empty{})
	s.note(loaded.Data...)
	return err
}

func (s *shared) note(threads ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range threads {
		s.changed[id] = true
	}
}

// news gives the threads that have changed since the last call.
func (s *shared) news() map[string]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := s.changed
	s.changed = map[string]bool{}
	return changed
}

// read gives a thread as it is now. One that the server does not know has departed.
func (s *shared) read(ctx context.Context, id string) (summary, error) {
	result, err := jsonrpc.Call[struct{ Thread summary }](ctx, &s.peer, "thread/read", target{Thread: id})
	if refused(err, "thread not loaded", "thread not found", "no rollout found") {
		return summary{ID: id}, nil
	}
	return result.Thread, err
}

// terminalPort gives the port of the MCP server that a terminal UI has given a thread, or 0.
func (s *shared) terminalPort(ctx context.Context, id string) (int, error) {
	const server = "codex_tui"
	params := struct {
		Thread string `json:"threadId"`
		Server string `json:"serverName"`
		Detail string `json:"detail"`
	}{id, server, "toolsAndAuthOnly"}
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	listed, err := jsonrpc.Call[struct {
		Data []struct{ Name, HTTPOrigin string }
	}](brief, &s.peer, "mcpServerStatus/list", params)
	if refused(err, "") || errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil { // the thread has gone, or its servers are still starting
		return 0, nil
	}
	for _, status := range listed.Data {
		if address, err := netip.ParseAddrPort(strings.TrimPrefix(status.HTTPOrigin, "http://")); err == nil && status.Name == server {
			return int(address.Port()), nil
		}
	}
	return 0, err
}

func (s *shared) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

func (s *shared) close() {
	_ = s.socket.CloseNow()
	<-s.ended
}
