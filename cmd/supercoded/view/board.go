package view

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/cmd/supercode/plain"
)

const (
	// recentMail is how many messages top lists, and recentEvents how far back in the log it looks for them.
	recentMail   = 100
	recentEvents = 1000
	// rest follows each reading, so that a burst of events costs the daemon few.
	rest = 100 * time.Millisecond
	// doingRefresh is how often the board is read while an agent works: the log does not grow with its steps.
	doingRefresh = 2 * time.Second
)

// board is what top shows.
type board struct {
	machine  string
	peers    []bus.Peer
	problems []bus.Problem
	mail     []bus.Report // newest first, with only the start of each body
}

// away says why there is no fresh board.
type away struct{ err error }

// watcher reads the board again whenever the log has grown.
type watcher struct {
	line    client.Line
	cued    chan struct{}
	reports map[string]bus.Report // as of the last reading
	// heard is the log's last event, and replayed what that was when this watch began.
	heard, replayed uint64

	mu      sync.Mutex
	recent  []string        // ids, oldest first
	changes map[string]bool // since the last reading began
}

func newWatcher(line client.Line) *watcher {
	return &watcher{line: line, cued: make(chan struct{}, 1), changes: map[string]bool{}}
}

// watch may be called again after it has returned, and then goes on with the mail that it knew.
func (w *watcher) watch(ctx context.Context, send func(tea.Msg)) {
	w.reports, w.replayed = nil, w.heard
	cue := func() { service.Signal(w.cued) }
	var watching sync.WaitGroup
	defer watching.Wait()
	for _, watch := range []func() error{
		func() error { return w.line.WatchRecent(ctx, ">", recentEvents, cue, w.hear) },
		func() error { return w.line.Stay(ctx, cue) },
	} {
		watching.Go(func() {
			if err := watch(); err != nil {
				send(fatal{err})
			}
		})
	}
	var refresh <-chan time.Time
	for ctx.Err() == nil {
		select {
		case <-w.cued:
		case <-refresh:
		case <-ctx.Done():
			return
		}
		read := w.read(ctx)
		send(read)
		refresh = nil
		if b, _ := read.(board); slices.ContainsFunc(b.peers, func(p bus.Peer) bool { return p.State == bus.SessionBusy && p.Door == bus.RuntimeDoor }) {
			refresh = time.After(doingRefresh)
		}
		select {
		case <-time.After(rest):
		case <-ctx.Done():
		}
	}
}

// fatal ends top.
type fatal struct{ err error }

func (w *watcher) hear(sequence uint64, data []byte) error {
	var event struct{ Message, Receipt struct{ ID string } }
	if err := json.Unmarshal(data, &event); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if id := event.Message.ID; id != "" && sequence > w.replayed && !slices.Contains(w.recent, id) {
		w.recent = append(w.recent[max(len(w.recent)+1-recentMail, 0):], id)
	}
	w.changes[event.Receipt.ID], w.heard = true, sequence
	service.Signal(w.cued)
	return nil
}

// read never starts a daemon, since the events of a stop are cues too.
func (w *watcher) read(ctx context.Context) tea.Msg {
	c, err := w.line.Running()
	if err != nil {
		return away{err}
	}
	w.mu.Lock()
	heard, recent, changes := w.heard, slices.Clone(w.recent), w.changes
	w.changes = map[string]bool{}
	w.mu.Unlock()
	daemon, daemonErr := client.Call(ctx, c, bus.DaemonStatus, bus.None{})
	peers, peersErr := client.Call(ctx, c, bus.ListPeers, bus.Who{})
	problems, problemsErr := client.Call(ctx, c, bus.ListProblems, bus.None{})
	mail, mailErr := w.readMail(ctx, c, recent, changes)
	// An event is in the log a moment before the queries know of it.
	if daemonErr == nil && daemon.Events < heard {
		w.reports = nil
		service.Signal(w.cued)
	}
	if err := errors.Join(daemonErr, peersErr, problemsErr, mailErr); err != nil {
		return away{err}
	}
	peers, _ = plain.Tree(peers, false)
	return board{daemon.Machine, peers, problems, mail}
}

// readMail asks the daemon rather than trust the events, as it knows the state, and what this caller may see.
func (w *watcher) readMail(ctx context.Context, c *client.Client, recent []string, changes map[string]bool) (mail []bus.Report, err error) {
	known := w.reports
	w.reports = map[string]bus.Report{}
	for _, id := range slices.Backward(recent) {
		report, fresh := known[id]
		if !fresh || changes[id] {
			if report, err = client.Call(ctx, c, bus.ShowMessage, bus.Lookup{ID: id}); bus.CodeOf(err) == bus.NotFound || bus.CodeOf(err) == bus.Forbidden {
				continue
			} else if err != nil {
				return nil, err
			}
			report.Body, report.Answer = strings.Clone(bus.Clip(report.Body, 1000)), ""
		}
		w.reports[id], mail = report, append(mail, report)
	}
	return mail, nil
}
