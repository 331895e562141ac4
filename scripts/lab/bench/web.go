package main

import (
	"fmt"
	"strings"
	"time"

	"supercode/bus"
	"supercode/scripts/lab/browser"
	"supercode/scripts/lab/world"
)

func benchWeb(b *bench) {
	const agents, outputs, fraction = 200, 100_000, 100
	large, small := b.newPage(agents, outputs), b.newPage(agents/fraction, outputs/fraction)
	with := fmt.Sprintf(", with %d agents and %s outputs", agents, count(outputs))
	for _, view := range []struct {
		name, address string
		shown         browser.Element
	}{
		{"what needs you", "#/", browser.Element{Selector: "body:has(#agents a) .card button", Text: "Mark as read"}},
		{"the team", "#/team", browser.Element{Selector: ".member"}},
		{"the longest conversation", "#/agent/worker-0", browser.Element{Selector: "body:has(footer textarea) .said"}},
	} {
		m := b.medians(rounds{30, 20 * time.Second}, large.loading(view.address, view.shown), small.loading(view.address, view.shown))
		b.report(row{"Loading the page on " + view.name + with, m[0], "a hundredth of that", m[1], atMost(1.5)})
	}
	b.pause(5 * time.Second)
	b.report(row{work: "The daemon's memory after that, with 2 agents and the page open", figure: memory(small.pid, resident)})
}

// page is a site whose web page a browser has the credential for.
type page struct {
	*site
	browser *browser.Browser
	origin  string
}

// newPage gives half of the outputs to the first agent.
func (b *bench) newPage(agents, outputs int) page {
	s := b.siteIn(b.newWorld("claude-code"))
	shares := map[string]int{}
	for _, name := range numbered("worker", agents) {
		call(s, bus.CreateAgent, bus.Agent{Name: name, Harness: "claude-code", Cwd: s.Workspace})
		shares[name] = outputs / 2 / (agents - 1)
	}
	shares["worker-0"] = outputs / 2
	s.recordTurns(shares)
	s.create("lead")
	s.fill(1, bus.Send{As: "lead", To: call(s, bus.FindPeer, bus.Target{}).Address, Body: prose(bodySize)})

	link := must(world.JSON[bus.WebLink](s.World, "web")).URL
	p := page{site: s, browser: must(browser.Start(s.World, browser.Desktop))}
	p.origin, _, _ = strings.Cut(link, "#")
	b.cleanups = append(b.cleanups, p.browser.Close)
	check(p.browser.Open(link))
	check(p.browser.See(browser.Element{Selector: "#agents a"}))
	return p
}

// loading times a fresh load, by the page's own clock, until the frame that shows an element has been drawn.
func (p page) loading(address string, shown browser.Element) trial {
	return func() time.Duration {
		check(p.browser.Open(p.origin + address))
		check(p.browser.See(shown))
		millis := must(browser.Eval[float64](p.browser, "new Promise((resolve) => setTimeout(() => resolve(performance.now())))"))
		return time.Duration(millis * float64(time.Millisecond))
	}
}
