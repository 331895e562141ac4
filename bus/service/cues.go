package service

import (
	"sync"

	"github.com/nats-io/nats.go"

	"context"

	"supercode/bus"
)

// Cues turns the events on sc.> into wake-ups. A cue carries no content: who
// gets one asks the projections, which already include the event.
type Cues struct {
	mu        sync.Mutex
	watchers  map[string]map[chan struct{}]struct{}
	listeners []func(kind bus.EventType, mailbox string)
}

// AnyMailbox watches every event.
const AnyMailbox = ""

// NewCues subscribes for as long as conn is open.
func NewCues(conn *nats.Conn) (*Cues, error) {
	c := &Cues{watchers: map[string]map[chan struct{}]struct{}{}}
	sub, err := conn.Subscribe(bus.EventPrefix+">", func(msg *nats.Msg) { c.cue(bus.ParseTopic(msg.Subject)) })
	if err != nil {
		return nil, err
	}
	// The callback never blocks, so the backlog stays short and no cue need be dropped.
	return c, sub.SetPendingLimits(-1, -1)
}

// Listen calls hear for every later event. It must not block, or call Cues.
func (c *Cues) Listen(hear func(kind bus.EventType, mailbox string)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners = append(c.listeners, hear)
}

// Watch gives a channel that is ready whenever one of the mailboxes has had an
// event since it was last read. Watch first and query afterwards, and nothing is missed.
func (c *Cues) Watch(mailboxes ...string) (cued <-chan struct{}, stop func()) {
	ch := make(chan struct{}, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, mailbox := range mailboxes {
		if c.watchers[mailbox] == nil {
			c.watchers[mailbox] = map[chan struct{}]struct{}{}
		}
		c.watchers[mailbox][ch] = struct{}{}
	}
	return ch, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, mailbox := range mailboxes {
			delete(c.watchers[mailbox], ch)
			if len(c.watchers[mailbox]) == 0 {
				delete(c.watchers, mailbox)
			}
		}
	}
}

// Until calls done now and after each event of the mailbox, until it says so or fails, or ctx ends.
func (c *Cues) Until(ctx context.Context, mailbox string, done func() (bool, error)) error {
	cued, stop := c.Watch(mailbox)
	defer stop()
	for {
		if over, err := done(); over || err != nil {
			return err
		}
		if !Sleep(ctx, cued, 0) {
			return ctx.Err()
		}
	}
}

func (c *Cues) cue(kind bus.EventType, mailbox string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, hear := range c.listeners {
		hear(kind, mailbox)
	}
	// A binding moves mail from one mailbox to another, and a link's state
	// bears on all the mail for its machine, so these concern everybody.
	if kind == bus.AgentBound || kind == bus.LinkChanged {
		for _, watchers := range c.watchers {
			signalAll(watchers)
		}
	}
	signalAll(c.watchers[mailbox])
	signalAll(c.watchers[AnyMailbox])
}

func signalAll(watchers map[chan struct{}]struct{}) {
	for ch := range watchers {
		Signal(ch)
	}
}
