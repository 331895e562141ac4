package embedded

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"

	"supercode/bus/service"
)

// logger takes nats-server's diagnostics. They are its only word of two faults:
// a start that failed, and a stream that has stopped taking writes.
type logger struct {
	fatal       atomic.Pointer[string]
	writeFailed chan string   // holds the first failure that nobody has dealt with
	alarm       chan struct{} // is ready after each failure
}

func newLogger() *logger {
	return &logger{writeFailed: make(chan string, 1), alarm: make(chan struct{}, 1)}
}

func (l *logger) Noticef(string, ...any) {}
func (l *logger) Debugf(string, ...any)  {}
func (l *logger) Tracef(string, ...any)  {}

func (l *logger) Warnf(format string, args ...any) {
	// At every start the server advises against MaxPayload, and for hashing passwords, which are random.
	if !strings.HasPrefix(format, "Maximum payloads over") && !strings.HasPrefix(format, "Plaintext passwords") {
		l.report(slog.LevelWarn, fmt.Sprintf(format, args...))
	}
}

func (l *logger) Errorf(format string, args ...any) {
	// fsck keeps the start of a batch that a crash cut short, and removes the staged rest.
	if !strings.Contains(format, "Failed restoring partial batch") {
		l.report(slog.LevelError, fmt.Sprintf(format, args...))
	}
}

func (l *logger) Fatalf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	l.report(slog.LevelError, text)
	l.fatal.Store(&text)
}

func (l *logger) report(level slog.Level, text string) {
	slog.Log(context.Background(), level, "nats: "+text)
	for _, phrase := range []string{"ritical write error: ", "disabling JetStream: "} {
		if _, cause, found := strings.Cut(text, phrase); found {
			select {
			case l.writeFailed <- cause:
			default:
			}
			service.Signal(l.alarm)
		}
	}
}
