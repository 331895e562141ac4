package leaf

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// quiet is the least time between two lines in the daemon's diagnostics, which
// neither a hub that is away for a week nor a stranger at the port may fill.
const quiet = time.Minute

// logger takes nats-server's diagnostics, which are its only word of why it cannot listen or connect.
type logger struct {
	cue   func()
	fatal atomic.Pointer[string]

	mu      sync.Mutex
	trouble Trouble
	logged  time.Time
}

func (l *logger) Noticef(string, ...any) {}
func (l *logger) Debugf(string, ...any)  {}
func (l *logger) Tracef(string, ...any)  {}
func (l *logger) Warnf(string, ...any)   {}

func (l *logger) Fatalf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if len(args) > 0 {
		if err, ok := args[len(args)-1].(error); ok {
			text = err.Error()
		}
	}
	l.fatal.Store(&text)
}

func (l *logger) Errorf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trouble = Trouble{Failures: l.trouble.Failures + 1, Reason: text}
	switch _, cause, dialing := strings.Cut(text, "): "); {
	case strings.Contains(text, "Authorization Violation"):
		l.trouble.Reason, l.trouble.Refused = "the hub refuses the credential: it was revoked or replaced, or another machine has used it", true
	case strings.Contains(text, errWrongHub.Error()):
		l.trouble.Reason = errWrongHub.Error()
	case dialing:
		l.trouble.Reason = cause
	}
	if time.Since(l.logged) > quiet {
		l.logged = time.Now()
		slog.Warn("link: " + text)
	}
	l.cue()
}
