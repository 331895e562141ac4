package transcript

import (
	"context"
	"fmt"
	"os"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/handlers/harness/remote"
)

// shownHistory is how many messages come before the live events.
const shownHistory = 200

// Endpoint gives the endpoint of the agent of that name, which it starts if it is stopped, except for an observer.
func Endpoint(ctx context.Context, line client.Line, name string, observe bool) (bus.Endpoint, error) {
	route := bus.OpenEndpoint
	if observe {
		route = bus.FindEndpoint
	}
	return client.Request(ctx, line, route, bus.Target{Name: name})
}

// Join attaches to the agent of that name.
func Join(ctx context.Context, line client.Line, name string, options remote.Options) (*remote.Conn, error) {
	endpoint, err := Endpoint(ctx, line, name, options.Observe)
	if err != nil {
		return nil, err
	}
	options.ClientID, options.History = fmt.Sprint("attach-", os.Getpid()), shownHistory
	return remote.Join(ctx, endpoint, endpoint.Source, options)
}
