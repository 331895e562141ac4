package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/handlers/harness/claude/peer"
)

const (
	// MaxRelays is how many relays run at once.
	MaxRelays = 8
	// unansweredFactor is how many times longer an idle relay lives if its mail is unanswered.
	unansweredFactor = 4
	// relaysDir, in the state directory, holds a directory for each running relay.
	relaysDir = "relays"
)

// identity says which relay carries a message.
type identity struct {
	sender  string // its mailbox
	name    string // the relay's
	sockets string // see peer.Config
}

func identify(m bus.Message, machine string, to bus.Session) identity {
	name, home, remote := strings.Cut(m.FromName, "@")
	if remote {
		machine = home
	}
	if bus.Slug(name) == "" {
		name = m.FromMailbox
	}
	return identity{sender: m.FromMailbox, name: peer.Name(name, machine), sockets: filepath.Dir(to.Socket)}
}

// acquire gives who's relay, started if need be, and keeps it from retiring until release.
func (d *Door) acquire(ctx context.Context, who identity, to bus.Session) (*relay, error) {
	for {
		d.mu.Lock()
		r, err := d.find(who, to)
		var due <-chan time.Time
		if r != nil {
			r.users++
		} else if err == nil && len(d.relays) >= MaxRelays {
			if next := d.evict(time.Now()); !next.IsZero() {
				due = time.After(time.Until(next))
			}
		}
		freed := d.freed
		d.mu.Unlock()
		if r != nil || err != nil {
			return r, err
		}
		select {
		case <-freed:
		case <-due:
		case <-ctx.Done():
			return nil, fmt.Errorf("all %d relays are in use: %w", MaxRelays, ctx.Err())
		}
	}
}

func (d *Door) release(r *relay) {
	d.mu.Lock()
	defer d.mu.Unlock()
	r.users, r.used = r.users-1, time.Now()
	d.free()
}

// free tells those who wait for room, and Door.keep, to look again. The caller holds mu.
func (d *Door) free() {
	close(d.freed)
	d.freed = make(chan struct{})
	service.Signal(d.review)
}

// find gives who's relay, or starts one, or gives nil if there is no room. The caller holds mu.
func (d *Door) find(who identity, to bus.Session) (*relay, error) {
	if d.closed {
		return nil, errors.New("the daemon is stopping")
	}
	if r := d.relays[who]; r != nil || d.running >= MaxRelays {
		return r, nil
	}
	env, err := d.Base.Env("")
	if err != nil {
		return nil, err
	}
	r := newRelay(d, who)
	key, revoke := d.endpoint.Admit(r)
	config := peer.Config{
		Program: peer.Program(to.Process), Path: filepath.Join(d.Base.UserHome, ".local", "bin") + string(filepath.ListSeparator) + env["PATH"],
		Name: who.name, Dir: d.Base.Home.Path(relaysDir, r.id), Sockets: who.sockets, Endpoint: d.endpoint.URL, Key: key,
	}
	clearUp := func() {
		revoke()
		if err := os.RemoveAll(config.Dir); err != nil {
			slog.Warn("a relay's directory was not removed", "error", err)
		}
	}
	r.process, err = peer.Start(d.Base.Launch, config)
	if err != nil {
		clearUp()
		return nil, fmt.Errorf("no relay could be started: %w", err)
	}
	slog.Info("a relay started", "name", who.name, "pid", r.process.PID())
	d.relays[who] = r
	d.running++
	d.workers.Go(func() {
		select {
		case <-r.retired:
		case <-r.process.Done():
		}
		r.process.Close()
		slog.Info("a relay ended", "name", who.name, "pid", r.process.PID())
		clearUp()
		ctx, cancel := context.WithTimeout(context.Background(), respondWithin)
		defer cancel()
		_ = r.reportEach(ctx, bus.Observation{Kind: bus.SawUnwatched}, func(send) bool { return true }) // the next daemon knows it too
		w := d.endedRelayOf(r.id, r.process.Failed())
		d.mu.Lock()
		defer d.mu.Unlock()
		d.ended = append(d.ended, w)
		d.retire(r)
		d.running--
		d.free()
	})
	service.Signal(d.review)
	return r, nil
}

// retire sets about ending r, unless that is done. The caller holds mu.
func (d *Door) retire(r *relay) {
	if d.relays[r.who] == r {
		delete(d.relays, r.who)
		close(r.retired)
	}
}
