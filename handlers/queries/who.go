package queries

import (
	"cmp"
	"context"
	"slices"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/bus/sys/worktree"
	"supercode/handlers/authority"
	"supercode/projections"
)

const (
	// lookBack is how much output or mail is searched for what an agent is doing, and recentOutput how much of it ReadAgent gives.
	lookBack     = 32
	recentOutput = 2000
	maxDoing     = 200
	// maxPiece bounds each text in that output, so that the reply fits the bus.
	maxPiece = 2 << 10
)

// TurnLog is stream TURNS.
type TurnLog interface {
	Before(ctx context.Context, mailbox string, before uint64, limit int) (outputs []bus.Output, older, truncated bool, err error)
}

// Roster answers who is there, with what the projections alone cannot say: where each works, and at what.
type Roster struct {
	Store  *projections.Store
	Turns  TurnLog
	Client *client.Client
}

// Serve adds its routes.
func (r Roster) Serve(mux *service.Mux) {
	service.Handle(mux, bus.ListPeers, func(ctx context.Context, caller bus.Caller, q bus.Who) ([]bus.Peer, error) {
		peers, err := projections.Look(r.Store, func(v *projections.View) []bus.Peer { return v.Peers(q.All) })
		if err != nil {
			return nil, err
		}
		return peers, r.complete(ctx, caller, peers)
	})
	service.Handle(mux, bus.FindPeer, r.find)
	service.Handle(mux, bus.ReadAgent, r.read)
}

func (r Roster) find(ctx context.Context, caller bus.Caller, q bus.Target) (bus.Peer, error) {
	peer, err := projections.Query(r.Store, func(v *projections.View) (bus.Peer, error) { return findPeer(v, caller, q) })
	if err != nil || q.Name == "" {
		return peer, err
	}
	peers := []bus.Peer{peer}
	err = r.complete(ctx, caller, peers)
	return peers[0], err
}

// complete sets Repo, Branch and Doing. What an agent does may quote its mail, so a session is shown only its own and its workers'.
func (r Roster) complete(ctx context.Context, caller bus.Caller, peers []bus.Peer) error {
	working, err := projections.Look(r.Store, func(v *projections.View) (working []*bus.Peer) {
		viewer := authority.Of(v, caller)
		for i := range peers {
			if p := &peers[i]; p.Machine == "" && p.Harness != "" && p.State != bus.SessionGone && (p.State != bus.SessionStopped || p.Unread > 0) {
				if b, _ := v.Mailbox(p.Mailbox); authority.May(v, viewer, authority.Observe, authority.Target{Mailbox: b}) == nil {
					p.Doing = openTask(v, b)
					if b.Running() && b.Turn != nil {
						working = append(working, p)
					}
				}
			}
		}
		return working
	})
	for _, p := range working {
		outputs, _, _, _ := r.Turns.Before(ctx, p.Mailbox, 0, lookBack) // its task will do
		p.Doing = cmp.Or(lastStep(outputs), p.Doing)
	}
	places := map[string][2]string{}
	for i := range peers {
		p := &peers[i]
		if p.Machine != "" || p.Cwd == "" {
			continue
		}
		place, known := places[p.Cwd]
		if !known {
			place[0], place[1] = worktree.Locate(p.Cwd)
			places[p.Cwd] = place
		}
		p.Repo, p.Branch = place[0], place[1]
	}
	return err
}

// openTask gives the start of the oldest ask that b has taken, or else of the oldest that waits for it.
func openTask(v *projections.View, b projections.Mailbox) string {
	for _, list := range []projections.List{projections.Asked(b.ID), projections.Unread(b.ID)} {
		seen := 0
		for m := range v.Each(list) {
			if m.Ask {
				return shortLine(cmp.Or(m.Subject, v.Whole(m).Body))
			}
			if seen++; seen == lookBack {
				break
			}
		}
	}
	return ""
}

// lastStep names the running turn's latest tool call or thought.
func lastStep(outputs []bus.Output) string {
	for _, out := range slices.Backward(outputs) {
		switch out.Kind {
		case bus.ToolStarted:
			purpose, object := out.Tool.About()
			return shortLine(out.Tool.Name + " " + cmp.Or(object, purpose))
		case bus.ThinkingTitle:
			return shortLine(out.Text)
		case bus.TurnBegan:
			return ""
		}
	}
	return ""
}

func shortLine(text string) string {
	return bus.Clip(bus.OneLine(bus.Clip(text, 4*maxDoing)), maxDoing)
}

func (r Roster) read(ctx context.Context, caller bus.Caller, q bus.Target) (recent bus.Recent, err error) {
	c, err := r.Client.For(caller)
	if err != nil {
		return recent, err
	}
	found, err := client.Call(ctx, c, bus.FindManaged, q)
	if err != nil {
		return recent, err
	}
	recent.Peer, err = r.find(ctx, caller, bus.Target{Name: found.Address})
	if err != nil {
		return recent, err
	}
	recent.Output, _, _, err = r.Turns.Before(ctx, found.ID, 0, recentOutput)
	for i := range recent.Output {
		shorten(&recent.Output[i])
	}
	return recent, err
}

func shorten(out *bus.Output) {
	out.Text, out.Approval = bus.Clip(out.Text, maxPiece), nil
	if tool := out.Tool; tool != nil {
		purpose, object := tool.About()
		tool.Title, tool.Input, tool.Output = shortLine(cmp.Or(object, purpose, tool.Title)), nil, bus.Clip(tool.Output, maxPiece)
	}
	if end := out.End; end != nil {
		end.Text, end.Error = "", bus.Clip(end.Error, maxPiece)
	}
}
