package main

import (
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"

	"supercode/bus"
	"supercode/cmd/supercode/plain"
)

// reportWhileWaiting keeps the user of a long wait informed, until stop: of each approval and pause that holds
// the message up, of each report on an ask and, on Ctrl-C, that it still stands. advice says how to come back to it.
func (a *app) reportWhileWaiting(advice func(id string) string) (stop func()) {
	var latest atomic.Pointer[bus.Progress]
	told := map[string]bus.News{}
	a.line = a.line.Telling(func(p bus.Progress) {
		latest.Store(&p)
		if p.News != (bus.News{}) || told[p.ID].Notes == 0 {
			tellNews(p, told[p.ID])
			told[p.ID] = p.News
		}
	})
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	var listening sync.WaitGroup
	listening.Go(func() {
		s, interrupted := <-signals
		if !interrupted {
			return
		}
		switch p := latest.Load(); {
		case p == nil:
		case p.State == "":
			note("\nThe wait for %s was interrupted, and it may have been stored. %s", p.ID, followAdvice(p.ID))
		default:
			note("\nThe wait for %s was interrupted. %s %s", p.ID, plain.DoNotResend, advice(p.ID))
		}
		// A shell leaves its loop only if the command died of the signal.
		signal.Reset(s)
		_ = syscall.Kill(os.Getpid(), s.(syscall.Signal)) // this process exists
	})
	return func() {
		signal.Stop(signals)
		close(signals)
		listening.Wait()
	}
}

func tellNews(p bus.Progress, told bus.News) {
	for _, text := range p.Progress[max(0, len(p.Progress)-max(0, p.Notes-told.Notes)):] {
		note("%s reports: %s", p.ToName, text)
	}
	if p.Paused != "" && p.Paused != told.Paused {
		note("%s", p.Paused)
	}
	if p.Approval != "" && p.Approval != told.Approval {
		note("%s waits for an approval: `supercode approvals %s` shows it, and `supercode approve %[2]s` allows it.", p.ToName, p.Approval)
	}
}
