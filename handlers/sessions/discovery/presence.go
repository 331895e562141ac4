// Package discovery owns the sessions that the daemon does not host. It finds
// them, notices their ends, binds them by their launch records, and reads from
// their transcripts what they do, which they report.
//
// A notification is only a cue: whoever gets one compares what is there now with
// the projections, so start-up and live work are the same code.
package discovery

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"supercode/handlers/sessions"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/bus/sys/filewatch"
	"supercode/bus/sys/home"
	"supercode/handlers/harness"
	"supercode/projections"
)

// retryAfter is the pause after a look that failed.
const retryAfter = 3 * time.Second

// Options are what Presence works with.
type Options struct {
	Home        home.Dir
	Store       *projections.Store
	Client      *client.Client
	Cues        *service.Cues
	FindHarness func(name string) (harness.Harness, error)
	// Relay is the way into Claude Code's terminals.
	Relay      sessions.Sender
	StallAfter time.Duration
}

// Presence runs one goroutine for each harness home, and one for each session.
type Presence struct {
	Options
	files filewatch.Watcher

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	// opening is held while a new home is scanned, so that no caller is served before that is done.
	opening sync.Mutex

	mu        sync.Mutex
	watchers  map[bus.HarnessHome]*homeWatcher // by every spelling of a home
	followers map[string]*follower
}

// New gives a Presence, and adds its routes to mux.
func New(mux *service.Mux, options Options) *Presence {
	p := &Presence{
		Options:  options,
		watchers: map[bus.HarnessHome]*homeWatcher{}, followers: map[string]*follower{},
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	service.Handle(mux, bus.LaunchAgent, p.launchAgent)
	return p
}

// Prepare catches up with what happened while no daemon ran. It comes before any caller or mail.
func (p *Presence) Prepare(ctx context.Context) error {
	// A start that is given up must not wait for a writer that may have ended.
	defer context.AfterFunc(ctx, p.cancel)()
	var homes []bus.HarnessHome
	boxes, err := projections.Query(p.Store, func(v *projections.View) (ids []string, _ error) {
		homes = v.Homes()
		for _, id := range v.Active() {
			if b, _ := v.Mailbox(id); b.Outside() || hasDoor(b.Session) && isAwaited(v, b) {
				ids = append(ids, id)
			}
		}
		return ids, nil
	})
	if err != nil {
		return err
	}
	// Transcripts come first, since a session that was cleared meanwhile is about to get another.
	var followers []*follower
	for _, id := range boxes {
		if f := p.follow(id); f != nil {
			f.inherit()
			followers = append(followers, f)
		}
	}
	p.Cues.Listen(p.hear)
	for _, home := range homes {
		p.open(home)
	}
	for _, f := range followers {
		f.verify()
	}
	return nil
}

// Run waits for ctx to end, then ends every goroutine.
func (p *Presence) Run(ctx context.Context) error {
	<-ctx.Done()
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.running.Wait()
	p.files.Close()
	return nil
}

// Greet learns a caller's harness homes, and makes sure that its own session has been looked for.
func (p *Presence) Greet(_ context.Context, caller bus.Caller) {
	appeared := p.files.Recheck()
	for name, dir := range caller.Homes {
		if home := (bus.HarnessHome{Harness: name, Dir: dir}); p.watcher(home) == nil {
			p.open(home)
		} else if appeared {
			p.refresh(bus.Session{Harness: name, Home: dir})
		}
	}
	if caller.Session == nil {
		return
	}
	present, _ := projections.Look(p.Store, func(v *projections.View) bool { return v.IsPresent(caller) })
	if !present {
		p.refresh(*caller.Session)
	}
}

func (p *Presence) watcher(home bus.HarnessHome) *homeWatcher {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.watchers[home]
}

// watcherOf gives the homeWatcher that can see a session, or nil.
func (p *Presence) watcherOf(session bus.Session) *homeWatcher {
	return p.watcher(bus.HarnessHome{Harness: session.Harness, Dir: session.Home})
}

// refresh brings the log up to date with the sessions of that one's home.
func (p *Presence) refresh(session bus.Session) {
	if s := p.watcherOf(session); s != nil && s.look() != nil {
		service.Signal(s.cued)
	}
}

// open records a home, scans it, and watches it from then on.
func (p *Presence) open(named bus.HarnessHome) {
	finder, ok := capable[harness.SessionFinder](p, named.Harness)
	if !ok || !filepath.IsAbs(named.Dir) {
		return
	}
	p.opening.Lock()
	defer p.opening.Unlock()
	resolved := bus.HarnessHome{Harness: named.Harness, Dir: home.RealPath(filepath.Clean(named.Dir))}
	s := p.watcher(resolved)
	if s == nil {
		if err := record(p, bus.RecordHome, resolved); err != nil {
			p.warn("a harness home was not recorded", resolved.Dir, err)
			return
		}
		if s = newHomeWatcher(p, resolved, finder); s.look() != nil {
			service.Signal(s.cued)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.watchers[resolved] != nil:
	case p.ctx.Err() != nil:
		s.survey.Close()
		return
	default:
		p.running.Go(s.run)
	}
	p.watchers[resolved], p.watchers[named] = s, s
}

// hear passes an event on to its mailbox's follower, made if the event may have brought a session.
func (p *Presence) hear(kind bus.EventType, mailbox string) {
	if kind == bus.SessionRegistered || kind == bus.SessionChanged || kind == bus.AgentBound {
		p.follow(mailbox)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if f := p.followers[mailbox]; f != nil {
		service.Signal(f.cued)
	}
	// A binding takes a session away from a mailbox that it does not name.
	if kind == bus.AgentBound {
		for _, f := range p.followers {
			service.Signal(f.cued)
		}
	}
}

// follow gives a mailbox's follower, started if need be. It gives nil once the daemon is stopping.
func (p *Presence) follow(mailbox string) *follower {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := p.followers[mailbox]
	if f == nil && p.ctx.Err() == nil {
		f = &follower{presence: p, id: mailbox, cued: make(chan struct{}, 1)}
		p.followers[mailbox] = f
		p.running.Go(f.run)
	}
	if f != nil {
		service.Signal(f.cued)
	}
	return f
}

// capable gives the harness of that name, if it has an optional interface.
func capable[Optional any](p *Presence, name string) (Optional, bool) {
	h, _ := p.FindHarness(name) // an unknown one can do nothing
	optional, ok := h.(Optional)
	return optional, ok
}

func record[Fact, Reply any](p *Presence, route bus.Route[Fact, Reply], fact Fact) error {
	_, err := client.Call(p.ctx, p.Client, route, fact)
	return err
}

func (p *Presence) warn(what, about string, err error) {
	if p.ctx.Err() == nil {
		slog.Warn(what, "about", about, "error", err)
	}
}
