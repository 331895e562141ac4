package link

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/scripts/lab/linked"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// lane is one sender's mail to one recipient, each on its own machine.
type lane struct {
	from, to *linked.Machine
	ids      []string
}

func (l *lane) mailbox() string { return "from-" + l.from.Name }

// burst is how many messages a lane sends before it waits for them to be stored.
const burst = 25

// send stores count more messages, and says when it is well under way. It repeats a burst that a kill cut short.
func (l *lane) send(ctx context.Context, count int, begun chan<- struct{}) error {
	for sent := 0; sent < count; sent += burst {
		var sends []bus.Send
		for range burst {
			send := bus.Send{ID: bus.NewMessageID(), To: l.mailbox() + "@" + l.to.Name, Body: strconv.Itoa(len(l.ids)), Until: bus.Stored}
			sends, l.ids = append(sends, send), append(l.ids, send.ID)
		}
		for err := l.store(ctx, sends); err != nil; err = l.store(ctx, sends) {
			if ctx.Err() != nil {
				return err
			}
			// The CLI, in the world's own environment, is what starts the next daemon.
			l.from.Run("whoami")
		}
		if sent == 2*burst {
			begun <- struct{}{}
		}
	}
	return nil
}

// store waits only for the last reply, since the writer takes one connection's sends in order.
func (l *lane) store(ctx context.Context, sends []bus.Send) error {
	c, err := client.Dial(l.from.State)
	if err != nil {
		return err
	}
	defer c.Close()
	for _, send := range sends[:len(sends)-1] {
		data, err := bus.Encode(send)
		if err := errors.Join(err, c.Conn().Publish(bus.SendMessage.Subject, data)); err != nil {
			return err
		}
	}
	_, err = client.Call(ctx, c, bus.SendMessage, sends[len(sends)-1])
	return err
}

// acknowledged is how many of a lane's messages are read, and so have receipts to return.
const acknowledged = 300

// read takes the lane's mail, which must be each message once, in order.
func (l *lane) read(ctx context.Context) error {
	c, err := client.Dial(l.to.State)
	if err != nil {
		return err
	}
	defer c.Close()
	var got []string
	for after := uint64(0); ; {
		page, err := client.Call(ctx, c, bus.ReadInbox, bus.Read{As: l.mailbox(), All: true, Limit: 1000, After: after})
		if err != nil {
			return err
		}
		for _, m := range page.Messages {
			if m.Body != strconv.Itoa(len(got)) {
				return fmt.Errorf("from %s to %s, message %s came in place %d", l.from.Name, l.to.Name, m.Body, len(got))
			}
			got = append(got, m.ID)
		}
		if after = page.Next; after == 0 {
			break
		}
	}
	if !slices.Equal(got, l.ids) {
		return fmt.Errorf("from %s to %s, %d messages of %d came", l.from.Name, l.to.Name, len(got), len(l.ids))
	}
	_, err = client.Call(ctx, c, bus.AckMessages, bus.Selection{IDs: got[:acknowledged], As: l.mailbox()})
	return err
}

// receipted checks that the sender heard of each step of those messages once.
func (l *lane) receipted(ctx context.Context) error {
	c, err := client.Dial(l.from.State)
	if err != nil {
		return err
	}
	defer c.Close()
	for _, id := range l.ids[:acknowledged] {
		report, err := client.Call(ctx, c, bus.ShowMessage, bus.Lookup{ID: id})
		if err != nil {
			return err
		}
		if !slices.EqualFunc(report.Receipts, []bus.State{bus.Stored, bus.Handed, bus.Delivered}, func(r bus.Receipt, want bus.State) bool { return r.State == want }) {
			return fmt.Errorf("on %s, %s has the receipts %+v", l.from.Name, id, report.Receipts)
		}
	}
	return nil
}

func TestNothingIsLostDoubledOrReordered(t *testing.T) {
	t.Parallel()
	n := newTrio(t, "")
	lanes := []*lane{{from: n.east, to: n.west}, {from: n.west, to: n.east}, {from: n.hub, to: n.east}, {from: n.west, to: n.hub}}
	for _, l := range lanes {
		l.to.Must(t, "agent", "create", l.mailbox())
		l.to.Must(t, "link", "allow", l.from.Name, l.mailbox())
	}
	whole := func() {
		n.east.Wire.Mend()
		n.west.Wire.Mend()
		for _, m := range n.all() {
			m.Must(t, "whoami")
		}
		must.Pass(t, linked.AllUp(world.Context(t), n.all()...))
	}
	kill := func(m *linked.Machine) func() { return func() { must.Pass(t, m.KillDaemon()) } }
	drain := func() {
		whole()
		for _, m := range n.all() {
			world.MustUntil(t, m.World, bus.ListLinks, bus.None{}, func(links []bus.LinkStatus) bool {
				return !slices.ContainsFunc(links, func(l bus.LinkStatus) bool { return l.Backlog+l.Receipts > 0 })
			})
		}
	}

	const total = 5000
	// Each fault strikes while mail flows, and while the backlog of the one before is crossing.
	faults := []func(){n.east.Wire.Cut, kill(n.hub), n.west.Wire.Cut, kill(n.east), kill(n.west)}
	for _, fault := range faults {
		whole()
		var senders errgroup.Group
		ctx, begun := world.Context(t), make(chan struct{}, len(lanes))
		for _, l := range lanes {
			senders.Go(func() error { return l.send(ctx, total/len(faults)/len(lanes), begun) })
		}
		select {
		case <-begun:
		case <-ctx.Done():
		}
		fault()
		must.Pass(t, senders.Wait())
	}
	drain()

	// The receipts have their turn: the faults strike with them on their way.
	for i, fault := range []func(){n.west.Wire.Cut, n.east.Wire.Cut, whole, kill(n.hub)} {
		must.Pass(t, lanes[i].read(world.Context(t)))
		fault()
	}
	drain()
	sent := 0
	for _, l := range lanes {
		must.Pass(t, l.receipted(world.Context(t)))
		sent += len(l.ids)
	}
	if sent != total {
		t.Errorf("%d messages were sent", sent)
	}
}
