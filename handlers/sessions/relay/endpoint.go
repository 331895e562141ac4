package relay

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/httpserve"
	"supercode/handlers/harness/claude/peer"
)

// endpointFile records the port, in the state directory.
const endpointFile = "relay-endpoint.json"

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
		return home.WriteFile(path, fmt.Appendf(nil, "{\"port\": %d}\n", port))
	})
	if err != nil {
		return nil, fmt.Errorf("the relays' endpoint cannot listen on loopback: %w", err)
	}
	return &Endpoint{URL: httpserve.URL(listener), listener: listener, clients: map[[sha256.Size]byte]*endpointClient{}}, nil
}

// Serve answers requests until ctx ends, and waits for those under way.
func (e *Endpoint) Serve(ctx context.Context) error {
	return httpserve.Serve(ctx, e.listener, e)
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
