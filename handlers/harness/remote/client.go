// Package remote is the client side of the frontend protocol: a Client for its
// methods and its stream, and a Conn that joins a hosted runtime as if it were a harness.
package remote

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
)

// Client calls one runtime. It is safe for concurrent use. Its errors are *protocol.Error.
type Client struct {
	base      string
	header    http.Header
	transport *http.Transport
}

// NewClient gives the client of that id. With no permissions, it has all that the token grants.
func NewClient(baseURL, token, id string, permissions ...protocol.Permission) (*Client, error) {
	base, err := url.Parse(strings.TrimRight(strings.TrimSpace(baseURL), "/"))
	if err != nil || base.Host == "" || base.Scheme != "https" && (base.Scheme != "http" || !isLoopback(base.Hostname())) {
		return nil, protocol.Errorf(protocol.InvalidArgument, "%q is not a base URL to which a token may be sent; it must be https, or http on loopback", baseURL)
	}
	// A bare transport follows no redirect and uses no proxy, so the token goes nowhere else.
	c := &Client{base: base.String(), header: http.Header{}, transport: &http.Transport{}}
	c.header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
	c.header.Set(protocol.ClientHeader, id)
	if len(permissions) == 0 {
		permissions = protocol.Permissions()
	}
	var words []string
	for _, permission := range permissions {
		words = append(words, string(permission))
	}
	c.header.Set(protocol.PermissionsHeader, strings.Join(words, ","))
	return c, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// Close ends the connections that are not in use.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// NameOf gives the name of an error of this package, or "" for any other.
func NameOf(err error) protocol.ErrorName {
	if known, ok := errors.AsType[*protocol.Error](err); ok {
		return known.Name
	}
	return ""
}

// Call makes one call. After an error named transport, it may or may not have been done.
func Call[Params, Result any](ctx context.Context, c *Client, method protocol.Method[Params, Result], params Params) (result Result, err error) {
	call := protocol.Call{Version: "2.0", ID: json.RawMessage("1"), Method: protocol.MethodPrefix + string(method)}
	call.Params, err = bus.Encode(params)
	if err != nil {
		return result, protocol.Errorf(protocol.InvalidArgument, "the params cannot be sent: %v", err)
	}
	body, _ := bus.Encode(call) // its parts have been encoded
	if len(body) > bus.MaxHTTPRequest {
		return result, protocol.Errorf(protocol.InvalidArgument, "the request is over the limit of 32 MiB; send fewer or smaller images")
	}
	response, err := c.send(ctx, http.MethodPost, protocol.RPCPath, body)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	raw, err := readAnswer(response)
	if err == nil {
		err = unreadable(json.Unmarshal(raw, &result))
	}
	return result, err
}

func (c *Client) send(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, protocol.Errorf(protocol.InvalidArgument, "%v", err)
	}
	request.Header = c.header.Clone()
	request.Header.Set("Content-Type", "application/json")
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, protocol.Errorf(protocol.Transport, "the runtime cannot be reached; is its daemon running? (%v)", err)
	}
	return response, nil
}

func readAnswer(response *http.Response) (json.RawMessage, error) {
	var answer protocol.Answer
	data, err := io.ReadAll(response.Body)
	err = errors.Join(err, json.Unmarshal(data, &answer))
	switch {
	case answer.Error != nil:
		return nil, answer.Error
	case response.StatusCode == http.StatusUnauthorized:
		return nil, protocol.Errorf(protocol.Unauthenticated, "the runtime refuses this token; ask for its receipt again")
	case response.StatusCode != http.StatusOK:
		return nil, protocol.Errorf(protocol.Transport, "the endpoint answered %s; check the base URL", response.Status)
	}
	return answer.Result, unreadable(err)
}

func unreadable(err error) error {
	if err == nil {
		return nil
	}
	return protocol.Errorf(protocol.Transport, "the runtime's answer cannot be read: %v", err)
}

// Stream is an open stream of events.
type Stream struct {
	body  io.Closer
	lines *bufio.Reader
}

// Events opens the stream after a cursor, or with nil from now on, and returns
// once the runtime has fixed its start. An error named not_found says that the
// cursor cannot be served. The stream ends with ctx.
func (c *Client) Events(ctx context.Context, after *uint64) (*Stream, error) {
	path := protocol.EventsPath
	if after != nil {
		path += "?after_sequence=" + strconv.FormatUint(*after, 10)
	}
	response, err := c.send(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return &Stream{body: response.Body, lines: bufio.NewReader(response.Body)}, nil
	}
	defer response.Body.Close()
	if _, err = readAnswer(response); err == nil {
		err = protocol.Errorf(protocol.Transport, "the endpoint gave no stream of events; check the base URL")
	}
	return nil, err
}

// Next waits for the next event.
func (s *Stream) Next() (event protocol.Event, _ error) {
	for {
		line, err := s.lines.ReadBytes('\n')
		if err != nil {
			return event, protocol.Errorf(protocol.Transport, "the stream of events has ended: %v", err)
		}
		if data, isFrame := bytes.CutPrefix(line, []byte("data:")); isFrame {
			// A kind that we do not know may use a field's name in its own way.
			err := json.Unmarshal(data, &event)
			if _, mismatch := errors.AsType[*json.UnmarshalTypeError](err); mismatch && event.Sequence > 0 {
				err = nil
			}
			return event, unreadable(err)
		}
	}
}

// Close ends the stream.
func (s *Stream) Close() { s.body.Close() }
