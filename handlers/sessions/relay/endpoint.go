package relay

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/bus/sys/filewatch"
	"supercode/bus/sys/home"
	"supercode/bus/sys/httpserve"
	"supercode/handlers/harness/claude/peer"
)

// endpointFile records the port, in the state directory.
const endpointFile = "relay-endpoint.json"

// rewriteDelay lets whoever changes that file finish first. It may be removing the whole state directory.
const rewriteDelay = 250 * time.Millisecond

type endpointRecord struct {
	Port int `json:"port"`
}

// Handler is what the endpoint consults on behalf of one relay.
type Handler interface {
	// Take gives the queued send, to one caller only, or the zero Call.
	Take(ctx context.Context) (peer.Call, error)
	// File deals with replies and notices, and returns once they are on disk.
	File(ctx context.Context, inbound peer.Inbound) error
}

// Endpoint is every relay's model and hooks, on loopback.
type Endpoint struct {
	// URL is http://127.0.0.1:PORT.
	URL string

	listener net.Listener
	path     string // of the file that records the port

	mu sync.Mutex
	// clients are found by their keys' hashes, so that the time of a search says nothing about a key.
	clients map[[sha256.Size]byte]*endpointClient
}

// Listen binds the port that dir records, or another if that is taken, and records it.
func Listen(dir home.Dir) (*Endpoint, error) {
	var record endpointRecord
	path := dir.Path(endpointFile)
	_ = home.ReadJSON(path, &record) // a damaged record is replaced, like a port that is taken
	listener, err := httpserve.Rebind("relay", httpserve.Host, record.Port, func(port int) error {
		return writePort(path, port)
	})
	if err != nil {
		return nil, fmt.Errorf("the relays' endpoint cannot listen on loopback: %w", err)
	}
	return &Endpoint{URL: httpserve.URL(listener), listener: listener, path: path, clients: map[[sha256.Size]byte]*endpointClient{}}, nil
}

// Serve answers requests until ctx ends, and waits for those under way.
func (e *Endpoint) Serve(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var keeping sync.WaitGroup
	defer keeping.Wait()
	defer cancel()
	keeping.Go(func() { e.keepRecord(ctx) })
	return httpserve.Serve(ctx, e.listener, e)
}

func writePort(path string, port int) error {
	return home.WriteFile(path, fmt.Appendf(nil, "{\"port\": %d}\n", port))
}

// keepRecord records the port again whenever the file is overwritten or removed, until ctx ends.
func (e *Endpoint) keepRecord(ctx context.Context) {
	port := e.listener.Addr().(*net.TCPAddr).Port
	err := filewatch.Until(ctx, e.path, func() (bool, error) {
		var record endpointRecord
		if home.ReadJSON(e.path, &record) == nil && record.Port == port || !service.Sleep(ctx, nil, rewriteDelay) {
			return false, nil
		}
		if err := writePort(e.path, port); err != nil {
			slog.Warn("the relays' port was not recorded again", "error", err)
		}
		return false, nil
	})
	if ctx.Err() == nil {
		slog.Warn("the record of the relays' port is not watched", "error", err)
	}
}

// Admit gives a new key that names handler, until it is revoked.
func (e *Endpoint) Admit(handler Handler) (key string, revoke func()) {
	key = bus.RandomHex(32)
	hash := sha256.Sum256([]byte(key))
	e.mu.Lock()
	defer e.mu.Unlock()
	e.clients[hash] = &endpointClient{handler: handler}
	return key, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.clients, hash)
	}
}

func (e *Endpoint) endpointClient(r *http.Request) *endpointClient {
	key := cmp.Or(r.Header.Get("X-Api-Key"), httpserve.Bearer(r))
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.clients[sha256.Sum256([]byte(key))]
}

// ServeHTTP implements http.Handler.
func (e *Endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A hook is never retried, so a reply would be lost on a connection that we closed just as it was used again.
	w.Header().Set("Connection", "close")
	var serve func(*endpointClient, http.ResponseWriter, *http.Request)
	switch path := r.URL.Path; {
	case r.Method != http.MethodPost:
	case strings.HasSuffix(path, "/v1/messages"):
		serve = (*endpointClient).messages
	case strings.HasSuffix(path, "/v1/messages/count_tokens"):
		serve = (*endpointClient).countTokens
	case path == peer.HookPath:
		serve = (*endpointClient).hook
	}
	switch s := e.endpointClient(r); {
	case serve == nil:
		refuse(w, http.StatusNotFound, "not_found_error", "this is supercode's relay endpoint, which serves only POST /v1/messages and /v1/messages/count_tokens")
	case s == nil:
		refuse(w, http.StatusUnauthorized, "authentication_error", "the API key is not that of a running relay")
	default:
		serve(s, w, r)
	}
}

// read gives the JSON object in a request and its size. It gives nil after refusing the request.
func read[Body any](w http.ResponseWriter, r *http.Request) (body *Body, size int) {
	text, err := httpserve.ReadBody(r.Body)
	if errors.Is(err, httpserve.ErrTooLarge) {
		refuse(w, http.StatusRequestEntityTooLarge, "request_too_large", err.Error())
		return nil, 0
	}
	if err == nil {
		err = json.Unmarshal(text, &body)
	}
	if err != nil || body == nil {
		refuse(w, http.StatusBadRequest, "invalid_request_error", "the body is not the JSON object that this path takes: "+cmp.Or(err, errors.New("it is null")).Error())
		return nil, 0
	}
	return body, len(text)
}

type apiError struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

func refuse(w http.ResponseWriter, status int, kind, message string) {
	httpserve.WriteJSON(w, status, struct {
		Type  string   `json:"type"`
		Error apiError `json:"error"`
	}{"error", apiError{kind, message}})
}
