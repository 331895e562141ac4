package main

import (
	"context"
	"fmt"

	"supercode/bus"
	"supercode/bus/client"
)

// checkLinks says nothing to a session, since links are the owner's.
func (a *app) checkLinks(ctx context.Context) (findings []bus.Finding) {
	const check = "link door"
	links, err := client.Request(ctx, a.line, bus.ListLinks, bus.None{})
	if err != nil && bus.CodeOf(err) != bus.Forbidden {
		return unasked(check, err)
	}
	for _, link := range links {
		detail := fmt.Sprintf("%s is %s", link.Machine, link.State)
		if link.State != bus.Down {
			findings = append(findings, bus.Sound(check, detail))
			continue
		}
		if link.Reason != "" {
			detail += ": " + link.Reason
		}
		findings = append(findings, bus.Faulty(check, detail, "run `supercode doctor` on "+link.Machine+", and check the network between you"))
	}
	return findings
}
