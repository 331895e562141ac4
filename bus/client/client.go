// Package client is the typed way to call the daemon, from inside it or from
// another process.
package client

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats.go"

	"supercode/bus"
)

// Client calls the daemon's routes. It is safe for concurrent use.
type Client struct {
	conn   *nats.Conn
	caller string
	// OnOtherVersion, if set before the first call, hears of each reply from a daemon of another release.
	OnOtherVersion func(version string)
}

// New gives a client that calls as the owner.
func New(conn *nats.Conn) *Client { return &Client{conn: conn} }

// Conn is the connection, for subscriptions.
func (c *Client) Conn() *nats.Conn { return c.conn }

// For gives a client on the same connection that calls as caller.
func (c *Client) For(caller bus.Caller) (*Client, error) {
	header, err := json.Marshal(caller)
	return &Client{conn: c.conn, caller: string(header), OnOtherVersion: c.OnOtherVersion}, err
}

// Call makes one request and waits for its reply or the end of ctx. A refusal is a *bus.Error.
func Call[Request, Reply any](ctx context.Context, c *Client, route bus.Route[Request, Reply], request Request) (Reply, error) {
	var reply Reply
	data, err := bus.Encode(request)
	if err != nil {
		return reply, err
	}
	msg := &nats.Msg{Subject: route.Subject, Data: data}
	if c.caller != "" {
		msg.Header = nats.Header{bus.CallerHeader: {c.caller}}
	}
	answer, err := c.conn.RequestMsgWithContext(ctx, msg)
	if err != nil {
		return reply, fmt.Errorf("%s: %w", route.Subject, err)
	}
	if version := answer.Header.Get(bus.VersionHeader); version != bus.Version && c.OnOtherVersion != nil {
		c.OnOtherVersion(version)
	}
	if answer.Header.Get(bus.ErrorHeader) != "" {
		var failure bus.Failure
		if err := json.Unmarshal(answer.Data, &failure); err != nil {
			return reply, err
		}
		return reply, failure.Error
	}
	return reply, json.Unmarshal(answer.Data, &reply)
}
