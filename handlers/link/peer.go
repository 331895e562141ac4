package link

import (
	"context"
	"log/slog"
	"sync/atomic"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
)

// frame is one message between machines: a Roster or a Batch, or the Ack that says it is stored.
type frame struct {
	ID     string     `json:"id,omitempty"`
	Roster []seat     `json:"roster,omitempty"` // only from the hub
	Batch  *bus.Batch `json:"batch,omitempty"`

	Ack      string        `json:"ack,omitempty"` // the ID that it answers
	Landings []bus.Landing `json:"landings,omitempty"`
}

// peer is this machine's two goroutines for another: one sends, a frame at a time, and one receives.
type peer struct {
	*network
	machine, id string
	ctx         context.Context
	cancel      context.CancelFunc

	connection atomic.Uint64 // as in seat
	unseen     atomic.Bool   // presence may have changed
	cued       chan struct{}
	// These hold more than an honest machine has in flight, and bound what any other can make us keep.
	frames, acks chan frame
}

func (n *network) newPeer(link bus.Link) *peer {
	p := &peer{network: n, machine: link.Machine, id: link.ID, cued: make(chan struct{}, 1), frames: make(chan frame, 4), acks: make(chan frame, 4)}
	p.ctx, p.cancel = context.WithCancel(n.ctx)
	n.running.Go(p.receive)
	n.running.Go((&sender{peer: p}).run)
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
	case f.Roster != nil && p.machine == p.hub:
		err = p.believe(f.Roster)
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

func (p *peer) send(f frame) error {
	data, err := bus.Encode(f)
	if err != nil {
		return err
	}
	return p.node.Send(p.machine, data)
}
