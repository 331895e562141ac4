package httpserve

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"supercode/bus"
)

// Bearer gives the token of a request's Authorization header, or "".
func Bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// ErrTooLarge is ReadBody's answer to a body over bus.MaxHTTPRequest.
var ErrTooLarge = errors.New("the request is over the limit of 32 MiB")

// ReadBody reads a request's body, but not past the limit.
func ReadBody(body io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, bus.MaxHTTPRequest+1))
	if len(data) > bus.MaxHTTPRequest {
		return nil, ErrTooLarge
	}
	return data, err
}

// WriteJSON answers a request. A 401 says that a bearer token is wanted.
func WriteJSON[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // it fails only if the client has gone
}
