package service

import (
	"context"
	"time"
)

// Signal makes a channel of capacity one ready, without blocking.
func Signal(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

// Sleep waits for a cue or for pause to pass, of which zero never does. It reports false if ctx ends first.
func Sleep(ctx context.Context, cued <-chan struct{}, pause time.Duration) bool {
	var again <-chan time.Time
	if pause != 0 {
		again = time.After(pause)
	}
	select {
	case <-cued:
	case <-again:
	case <-ctx.Done():
		return false
	}
	return true
}
