package main

import (
	"context"
	"os"
	"slices"
	"sync"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
	"supercode/handlers/harness"
	"supercode/handlers/harness/all"
)

// checkStarts has the daemon start each harness that its version and its login leave sound, and corrects that finding if it does not.
func (a *app) checkStarts(ctx context.Context, findings []bus.Finding) {
	warned := func(check string) bool {
		return slices.ContainsFunc(findings, func(f bus.Finding) bool { return f.Check == check && f.Remedy != "" })
	}
	var due []func()
	for i, f := range findings {
		h, err := all.Find(f.Check)
		if err != nil || !f.OK || warned(f.Check+" login") {
			continue
		}
		if _, missing := installed(h); missing == nil {
			due = append(due, func() { findings[i] = a.checkStart(ctx, h.Info(), f) })
		}
	}
	var checks sync.WaitGroup
	for _, check := range due {
		checks.Go(check)
	}
	checks.Wait()
}

func (a *app) checkStart(ctx context.Context, info harness.Info, found bus.Finding) bus.Finding {
	tried, err := a.tryHarness(ctx, info)
	why := plain.Shorten(plain.Line(redact(tried.Error)), 400)
	switch {
	case bus.CodeOf(err) == bus.Forbidden:
		found.Detail += "; only the owner's `doctor` starts it"
	case err != nil:
		return bus.Faulty(info.Name, found.Detail+", could not be tried: "+err.Error(), "supercode daemon logs")
	case tried.LoggedOut:
		return bus.Warning(info.Name, found.Detail+", is logged out in this shell", why)
	case tried.Error != "":
		return bus.Faulty(info.Name, found.Detail+", cannot start: "+why, "run `"+info.Program+"` yourself to see more; update it and supercode")
	}
	return found
}

func (a *app) tryHarness(ctx context.Context, info harness.Info) (bus.Tried, error) {
	saved, err := a.saveEnvironment(ctx, all.Environment(os.Environ(), info.Name, all.Variables(os.Environ(), info)))
	if err != nil {
		return bus.Tried{}, err
	}
	tried, err := client.Request(ctx, a.line, bus.TryHarness, bus.Trial{Harness: info.Name, Environment: saved})
	return tried, a.discardEnvironment(saved, err)
}
