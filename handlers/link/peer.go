package link

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/projections"
)

// frame is one message between machines: a Roster or a Batch, or the Ack that says it is stored.
type frame struct {
	ID     string        `json:"id,omitempty"`
	Roster []rosterEntry `json:"roster,omitempty"` // only from the hub
	Batch  *bus.Batch    `json:"batch,omitempty"`
	// Check asks for an Audit of those messages. It goes with an empty Batch, which a machine that makes no audits acknowledges too.
	Check []string `json:"check,omitempty"`

	Ack      string        `json:"ack,omitempty"` // the ID that it answers
	Landings []bus.Landing `json:"landings,omitempty"`
	Audit    *bus.Audit    `json:"audit,omitempty"`
}

// peer is this machine's end of the link to another. One goroutine sends, a frame at a time, and one receives.
type peer struct {
	machine, id string
	store       *projections.Store
	client      *client.Client
	transmit    func(to string, data []byte) error
	receiptBase uint64 // as in settings
	// believe takes a roster. It is nil unless the other machine is the hub.
	believe func([]rosterEntry) error
	ctx     context.Context
	cancel  context.CancelFunc

	connection atomic.Uint64 // as in rosterEntry
	unseen     atomic.Bool   // presence may have changed
	cued       chan struct{}
	// These hold more than an honest machine has in flight, and bound what any other can make us keep.
	frames, acks chan frame
}

func (n *network) newPeer(link bus.Link) *peer {
	p := &peer{
		machine: link.Machine, id: link.ID, store: n.store, client: n.client, transmit: n.node.Send, receiptBase: n.keyring.get().ReceiptBase,
		cued: make(chan struct{}, 1), frames: make(chan frame, 4), acks: make(chan frame, 4),
	}
	p.ctx, p.cancel = context.WithCancel(n.ctx)
	s := &sender{peer: p}
	if n.isHub() {
		s.hub = n
	} else if link.Machine == n.hub {
		p.believe = n.believe
	}
	n.running.Go(p.receive)
	n.running.Go(s.run)
	return p
}

func (p *peer) connect(connection uint64) {
	p.connection.Store(connection)
	service.Signal(p.cued)
}

// take queues a frame, in place of the oldest if there are too many: only a machine's latest awaits an answer.
func (p *peer) take(f frame) {
	queue := p.frames
	if f.Ack != "" {
		queue = p.acks
	}
	for {
		select {
		case queue <- f:
			return
		default:
		}
		select {
		case <-queue:
		default:
		}
	}
}

func (p *peer) receive() {
	for {
		select {
		case <-p.ctx.Done():
			return
		case f := <-p.frames:
			if err := p.answer(f); err != nil && p.ctx.Err() == nil {
				slog.Warn("what another machine sent was not stored", "machine", p.machine, "error", err)
			}
		}
	}
}

// answer acknowledges a frame once it is on disk.
func (p *peer) answer(f frame) (err error) {
	ack := frame{Ack: bus.Clip(f.ID, bus.MaxName)}
	switch {
	case f.Roster != nil && p.believe != nil:
		err = p.believe(f.Roster)
	case len(f.Check) > 0:
		ack.Audit, err = projections.Look(p.store, func(v *projections.View) *bus.Audit {
			audit := v.Audit(p.machine, f.Check)
			audit.Items = p.numbered(audit.Items)
			return &audit
		})
	case f.Batch != nil:
		ack.Landings, err = client.Call(p.ctx, p.client, bus.RecordArrival, bus.Arrival{Machine: p.machine, Batch: *f.Batch})
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return p.send(ack)
}

// numbered gives the items with their receipts numbered as the other machine hears them.
func (p *peer) numbered(items []bus.Item) []bus.Item {
	items = slices.Clone(items)
	for i, item := range items {
		if item.Receipt != nil {
			receipt := *item.Receipt
			receipt.Far += p.receiptBase
			items[i].Receipt = &receipt
		}
	}
	return items
}

func (p *peer) send(f frame) error {
	data, err := bus.Encode(f)
	if err != nil {
		return err
	}
	return p.transmit(p.machine, data)
}
