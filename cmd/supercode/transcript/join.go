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

// Join attaches to the agent of that name, which it starts if it is stopped.
func Join(ctx context.Context, line client.Line, name string, options remote.Options) (*remote.Conn, error) {
	receipt, err := client.Request(ctx, line, bus.OpenEndpoint, bus.Target{Name: name})
	if err != nil {
		return nil, err
	}
	options.ClientID, options.History = fmt.Sprint("attach-", os.Getpid()), shownHistory
	return remote.Join(ctx, receipt, receipt.Source, options)
}
