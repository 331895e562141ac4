package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"supercode/bus"
)

// Spawn makes an agent and asks it its task. However often the daemon restarts, there is one of each.
func (l Line) Spawn(ctx context.Context, spawn bus.Spawn) (spawned bus.Spawned, err error) {
	if spawn.Task == "" || spawn.Settings != nil {
		// A daemon that dies takes the owner's saved variables with the spawn, so that cannot be repeated.
		return Request(ctx, l, bus.SpawnAgent, spawn)
	}
	spawn.ID, spawn.Umask = cmp.Or(spawn.ID, bus.NewMessageID()), umask
	err = l.Repeat(ctx, time.Now().Add(requestTimeout), func(ctx context.Context, c *Client) error {
		spawned, err = Call(ctx, c, bus.SpawnAgent, spawn)
		return err
	})
	if errors.Is(err, ErrNoReply) {
		err = fmt.Errorf("%w\n%s may have been spawned; it is safe to repeat the same spawn", err, spawn.Name)
	}
	return spawned, err
}

// umask can only be read by setting it, which is safe before any file is made.
var umask = func() int {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return mask
}()
