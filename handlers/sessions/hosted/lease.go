package hosted

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"supercode/handlers/harness"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
)

// lease says that a terminal UI has an agent's session. It is on disk before
// that can start, and ends only with its process, whatever becomes of the daemon.
type lease struct {
	Process bus.Process `json:"process"`
	Since   time.Time   `json:"since"`
	// Shared is true if the terminal UI is a client of the runtime. Otherwise no runtime may start.
	Shared bool `json:"shared,omitempty"`
	// Places are the transcripts that it has written, and from where. Seq is where TURNS stood before them.
	Places []place `json:"places,omitempty"`
	Seq    uint64  `json:"seq,omitempty"`
}

type place struct {
	Transcript string `json:"transcript"`
	Offset     int64  `json:"offset"`
}

const leaseFile = "lease.json"

func (r *runtime) leasePath() string { return filepath.Join(harness.Scratch(r.Home, r.id), leaseFile) }

// hold takes a lease into force, and watches for its end.
func (r *runtime) hold(l *lease) error {
	if err := home.WriteJSON(r.leasePath(), l); err != nil {
		return err
	}
	r.lease = l
	unpin := r.pins.add()
	cued, stop := r.Cues.Watch(r.id)
	ended := make(chan struct{})
	r.life.running.Go(func() {
		defer close(ended)
		for proc.Wait(r.ctx, l.Process) != nil && r.ctx.Err() == nil {
			service.Sleep(r.ctx, nil, time.Second) // it could not be watched, as when descriptors run out
		}
	})
	r.life.running.Go(func() {
		defer unpin()
		defer stop()
		for over := false; !over; {
			select {
			case <-cued:
			case <-ended:
				over = true
			}
			_ = r.do(r.ctx, r.tendLease) // which logs its own errors
		}
	})
	return nil
}

// tendLease notes the transcript that the terminal UI writes now, and ends the lease once that has ended.
func (r *runtime) tendLease() error {
	l := r.lease
	if l == nil {
		return nil
	}
	b, err := r.mailbox()
	if now := b.Session.Transcript; err == nil && !l.Shared && !b.Deleted && now != "" &&
		!slices.ContainsFunc(l.Places, func(p place) bool { return p.Transcript == now }) {
		l.Places = append(l.Places, place{Transcript: now})
		err = home.WriteJSON(r.leasePath(), l)
	}
	if !proc.Alive(l.Process) && r.ctx.Err() == nil {
		if !l.Shared && !b.Deleted {
			err = errors.Join(err, r.importHistory(l, b.Harness()))
			r.recordStopped("its terminal UI was closed", false)
		}
		r.lease, err = nil, errors.Join(err, os.RemoveAll(r.leasePath()))
	}
	if err != nil {
		slog.Warn("an opened session was not followed", "agent", r.id, "error", err)
	}
	return err
}

// recoverLease takes up the lease that an earlier daemon left.
func (r *runtime) recoverLease() {
	l := &lease{}
	err := home.ReadJSON(r.leasePath(), l)
	if err == nil {
		err = r.hold(l)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		slog.Warn("an opened session was not taken up", "agent", r.id, "error", err)
	}
}

func hasLease(dir home.Dir, mailbox string) bool {
	_, err := os.Stat(filepath.Join(harness.Scratch(dir, mailbox), leaseFile))
	return err == nil
}
