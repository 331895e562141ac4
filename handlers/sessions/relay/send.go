package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness/claude"
	"supercode/handlers/sessions"
	"supercode/projections"
)

const (
	// sendTimeout bounds a send, with the start of its relay.
	sendTimeout = 45 * time.Second
	// respondWithin is how long a session that runs takes to notice a connection.
	respondWithin = time.Second
	pacedReason   = "Claude Code limits bursts of messages; it goes in a few seconds, together with the sender's other mail"
)

// Send implements sessions.Sender. An attempt through this door has one sender's mail.
func (d *Door) Send(parent context.Context, s sessions.Submission) bus.Observation {
	if s.Session.Socket == "" {
		return s.Saw(bus.SawFailed, "the session has no messaging socket; restart it without --bare")
	}
	ctx, cancel := sessions.Lingering(parent, sendTimeout)
	defer cancel()
	who, err := projections.Look(d.Store, func(v *projections.View) identity { return identify(lastOf(s), v.Machine().Name, s.Session) })
	var r *relay
	if err == nil {
		r, err = d.acquire(ctx, who, s.Session)
	}
	if err != nil {
		return s.Saw(bus.SawFailed, err.Error())
	}
	defer d.release(r)
	// Staying inside Claude Code's limits is what keeps the order: a drop is reported only after later sends have passed it.
	d.mu.Lock()
	wait := r.paces[s.Session.Socket].wait(time.Now())
	d.mu.Unlock()
	if wait > 0 {
		return paced(s, wait)
	}
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return s.Saw(bus.SawFailed, fmt.Sprintf("the relay %s is busy: %v", who.name, ctx.Err()))
	}
	if err := r.process.Ready(ctx); err != nil {
		d.discard(r)
		return s.Saw(bus.SawFailed, err.Error())
	}
	// Getting ready may have taken long enough for a turn to begin or end.
	var b projections.Mailbox
	current, _ := projections.Look(d.Store, func(v *projections.View) bool {
		b, _ = v.Mailbox(s.Mailbox)
		return s.Current(v)
	})
	if !current || parent.Err() != nil {
		return s.Saw(bus.SawDeclined, "")
	}
	return r.transmit(ctx, s, b)
}

// lastOf gives the latest message of a submission. A sender that was renamed goes by its latest name.
func lastOf(s sessions.Submission) bus.Message {
	if n := len(s.Messages); n > 0 {
		return s.Messages[n-1]
	}
	return s.Repeats[len(s.Repeats)-1]
}

func paced(s sessions.Submission, wait time.Duration) bus.Observation {
	return bus.Observation{Kind: bus.SawDeclined, Attempt: s.Attempt.ID, Reason: pacedReason, Wait: wait}
}

// Responsive implements sessions.Sender. A Claude Code that is suspended, or waits for its editor, leaves its socket alone.
func (*Door) Responsive(ctx context.Context, session bus.Session) bool {
	conn, err := (&net.Dialer{Timeout: respondWithin}).DialContext(ctx, "unix", session.Socket)
	if err != nil {
		timeout, is := errors.AsType[net.Error](err)
		return !is || !timeout.Timeout() // with no socket, nothing waits there
	}
	defer conn.Close()
	if err := errors.Join(conn.(*net.UnixConn).CloseWrite(), conn.SetDeadline(time.Now().Add(respondWithin))); err != nil {
		return false
	}
	_, err = io.Copy(io.Discard, conn)
	return err == nil
}

// barred reports whether a session's settings or arguments say that it will hold or refuse mail.
func barred(session bus.Session) bool {
	process, running := proc.Describe(session.Process.PID)
	return running && claude.BarrierOf(session.Home, session.Cwd, process.Args()) != ""
}

// discard retires a relay that has failed, so that the next attempt has a new one.
func (d *Door) discard(r *relay) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.retire(r)
}
