// Package erase removes a message's text, or any string, from every file of the home.
//
// Text is erased while no handler runs, so that none holds a copy, a snapshot or an open file.
// The route only surveys, writes the plan to a file, and has the daemon start afresh. A start
// that finds that file carries it out before it opens anything else:
//
//  1. The projections are removed, to be rebuilt.
//  2. EVENTS and TURNS are each replaced by an edited copy, with the same sequence numbers.
//  3. The home's other files are edited.
//  4. The log records the erasure, and the plan, which holds the text, is removed.
//
// Each step can be repeated, so after a crash the next start does them all again.
package erase

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"unicode/utf8"

	"supercode/bus"
	"supercode/bus/embedded"
	"supercode/bus/service"
	"supercode/bus/sys/home"
	"supercode/projections"
)

// minText is the shortest string that can be erased. Shorter ones are in every file by chance.
const minText = 4

// ErrPlanned ends Run. The daemon must start afresh, and call Finish.
var ErrPlanned = fmt.Errorf("text is to be erased, so %w", bus.ErrRestarting)

// Handler serves bus.EraseText.
type Handler struct {
	home     home.Dir
	log      *embedded.Log
	store    *projections.Store
	finished *Outcome
	planned  chan struct{}
	planning sync.Mutex
}

// New adds the route. finished is what this start has erased, or nil.
func New(mux *service.Mux, dir home.Dir, log *embedded.Log, store *projections.Store, finished *Outcome) *Handler {
	h := &Handler{home: dir, log: log, store: store, finished: finished, planned: make(chan struct{}, 1)}
	service.Handle(mux, bus.EraseText, h.serve)
	return h
}

// Run waits for an erasure to be planned.
func (h *Handler) Run(ctx context.Context) error {
	select {
	case <-h.planned:
		return ErrPlanned
	case <-ctx.Done():
		return nil
	}
}

func (h *Handler) serve(ctx context.Context, _ bus.Caller, request bus.Erase) (bus.Erasure, error) {
	if h.finished != nil && request.Confirmed && request.Request == h.finished.erasure.Request {
		return h.finished.erasure, h.finished.err
	}
	if err := check(request); err != nil {
		return bus.Erasure{}, err
	}
	p, err := projections.Query(h.store, func(v *projections.View) (plan, error) { return newPlan(v, request) })
	if err != nil {
		return bus.Erasure{}, err
	}
	p.Found, err = survey(ctx, h.home, h.log, p)
	if err != nil || !request.Confirmed {
		return p.Found, err
	}
	if err := h.log.CheckRewriteRoom(ctx); err != nil {
		return bus.Erasure{}, bus.Errorf(bus.Failed, "nothing was erased, since that needs room for a copy of the log: %v", err)
	}
	h.planning.Lock()
	defer h.planning.Unlock()
	// Behind another erasure, this one is planned when its caller repeats it.
	if _, err := readPlan(h.home); errors.Is(err, fs.ErrNotExist) {
		if err := p.save(h.home); err != nil {
			return bus.Erasure{}, err
		}
	}
	service.Signal(h.planned)
	return bus.Erasure{}, ErrPlanned
}

func check(request bus.Erase) error {
	switch text := request.Text; {
	case (text == "") == (len(request.IDs) == 0):
		return bus.Errorf(bus.Invalid, "name either messages or a text to erase")
	case request.Confirmed && (request.Request == "" || len(request.Request) > bus.MaxKey):
		return bus.Errorf(bus.Invalid, "a confirmed erasure needs a request id of at most %d bytes", bus.MaxKey)
	case text == "":
	case len(strings.TrimSpace(text)) < minText || len(text) > bus.MaxBody || !utf8.ValidString(text):
		return bus.Errorf(bus.Invalid, "the text to erase must be UTF-8, of %d bytes to 1 MiB", minText)
	case strings.Contains(bus.Erased, text) || strings.Trim(text, filler) == "":
		return bus.Errorf(bus.Invalid, "that text is what stands in place of erased text")
	}
	return nil
}
