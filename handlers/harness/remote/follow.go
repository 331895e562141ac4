package remote

import (
	"time"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/harness"
)

// awayLimit is how long a daemon may stay away. It resumes a turn for as long.
const awayLimit = 10 * time.Minute

// follow passes events on until the Conn is closed, or the runtime is lost for good.
func (c *Conn) follow(stream *Stream) (err error) {
	defer c.cancel()
	for err == nil {
		c.read(stream)
		stream, err = c.reconnect()
	}
	if c.ctx.Err() != nil {
		return nil
	}
	return err
}

func (c *Conn) read(stream *Stream) {
	defer stream.Close()
	for {
		select {
		case <-c.feed.Room():
		case <-c.ctx.Done():
		}
		event, err := stream.Next()
		if err != nil || event.Sequence > c.cursor+1 {
			return
		}
		if event.Sequence > c.cursor {
			c.cursor = event.Sequence
			c.tap(event)
			c.translate(event)
		}
	}
}

// reconnect opens the stream at the cursor. Nothing announces a port's return, so it tries with growing pauses.
func (c *Conn) reconnect() (*Stream, error) {
	lost := false
	for began, pause := time.Now(), 10*time.Millisecond; ; pause = min(2*pause, time.Second) {
		select {
		case <-time.After(pause):
		case <-c.ctx.Done():
			return nil, c.ctx.Err()
		}
		stream, err := c.resume()
		if err == nil && lost {
			c.emit(bus.Output{Kind: Back})
		}
		if NameOf(err) != protocol.Transport || time.Since(began) > awayLimit {
			return stream, err
		}
		if !lost && c.ctx.Err() == nil {
			lost = true
			c.emit(bus.Output{Kind: Lost, Text: err.Error()})
		}
	}
}

func (c *Conn) resume() (*Stream, error) {
	stream, err := c.client.Events(c.ctx, &c.cursor)
	if NameOf(err) != protocol.NotFound {
		return stream, err
	}
	stream, snapshot, err := c.attach()
	if err != nil {
		return nil, err
	}
	c.emit(bus.Output{Kind: Gap})
	c.closeRequests()
	c.endTurn(bus.Turn{Status: bus.TurnFailed, Error: "the rest of its events were lost"})
	c.restore(snapshot)
	return stream, nil
}

// restore passes on what a snapshot has after its history, with only the requests that still wait.
func (c *Conn) restore(snapshot protocol.Snapshot) {
	c.cursor = snapshot.SnapshotCursor
	if snapshot.Descriptor.TurnState == protocol.TurnBusy {
		c.beginTurn(snapshot.Descriptor.Extensions.Supercode.TurnID)
	}
	for _, event := range snapshot.Replay {
		c.tap(event)
		if event.Kind != protocol.RequestRaised {
			c.translate(event)
		}
	}
	for _, request := range snapshot.PendingRequests {
		c.raise(request)
	}
}

func (c *Conn) tap(event protocol.Event) {
	if c.options.Tap != nil {
		c.options.Tap(event)
	}
}

func (c *Conn) emit(out bus.Output) { c.feed.Emit(harness.Event{Output: out}) }
