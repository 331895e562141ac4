package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/home"
	"supercode/cmd/supercode/plain"
	"supercode/handlers/harness"
	"supercode/handlers/harness/all"
)

func (a *app) doctor() *cobra.Command {
	var live bool
	cmd := a.verb(&cobra.Command{
		Use:   "doctor",
		Short: "Check the daemon, the harnesses, their logins and the doors; exit 5 on a fault",
		Example: `
  supercode doctor
  supercode doctor --live
  supercode doctor --json | jq '.[] | select(.ok | not)'`,
		Args: arguments(0, 0),
	}, func(ctx context.Context, _ []string) error {
		if live {
			findings, err := a.checkLive(ctx)
			if err != nil {
				return err
			}
			return a.printFindings(findings)
		}
		server, err := a.mcpServer()
		if err != nil {
			return err
		}
		harnesses := make(chan []bus.Finding)
		go func() { harnesses <- checkHarnesses(ctx, server) }()
		own, served := a.checkDaemon(ctx)
		findings := slices.Concat(own, <-harnesses)
		if served {
			a.checkStarts(ctx, findings)
			findings = slices.Concat(findings, a.checkAgents(ctx), a.checkDoors(ctx), a.checkMail(ctx))
		}
		return a.printFindings(findings)
	})
	cmd.Flags().BoolVar(&live, "live", false, "make a real round trip on each installed harness, which spends a few tokens")
	return cmd
}

func (a *app) printFindings(findings []bus.Finding) error {
	var out strings.Builder
	faults := 0
	for _, f := range findings {
		verdict := "ok"
		if !f.OK {
			verdict, faults = "FAULT", faults+1
		} else if f.Remedy != "" {
			verdict = "warn"
		}
		fmt.Fprintf(&out, "%-6s %s: %s\n", verdict, f.Check, strings.ReplaceAll(f.Detail, "\n", "\n       "))
		if f.Remedy != "" {
			fmt.Fprintf(&out, "       -> %s\n", f.Remedy)
		}
	}
	if err := result(a, findings, "%s", out.String()); err != nil || faults == 0 {
		return err
	}
	return &shortfall{exitFailed, fmt.Sprintf("%d of %d checks failed", faults, len(findings))}
}

// checkDaemon starts the daemon if need be, since only that shows that it can start and that its log opens.
func (a *app) checkDaemon(ctx context.Context) (findings []bus.Finding, served bool) {
	dir := a.line.Home()
	d, err := client.Request(ctx, a.line, bus.DaemonStatus, bus.None{})
	switch {
	case err != nil:
		findings = append(findings, bus.Faulty("daemon", err.Error(), "correct that; `supercode daemon logs` has the rest. Agents and doors were not checked"))
	case d.Version != bus.Version:
		findings = append(findings, bus.Faulty("daemon", fmt.Sprintf("it is %s, but this is supercode %s", d.Version, bus.Version),
			"install supercode and supercoded together, then run `supercode daemon restart`"))
	default:
		findings = append(findings, bus.Sound("daemon", fmt.Sprintf("%s, pid %d, up %s", d.Version, d.PID, plain.Age(d.Since))))
	}
	if served = err == nil; served {
		findings = append(findings, checkLog(dir, d.Events))
	}
	if err := dir.CheckRoom(bus.MaxBody); err != nil {
		findings = append(findings, bus.Faulty("disk", strings.TrimPrefix(err.Error(), "nothing was stored, because "), "make room there, or set "+home.Variable+" to another place"))
	} else {
		findings = append(findings, bus.Sound("disk", "there is room in "+tilde(string(dir))))
	}
	return append(findings, checkConfig(dir, d)), served
}

func checkLog(dir home.Dir, events uint64) bus.Finding {
	if _, err := os.ReadDir(dir.Log()); err != nil {
		return bus.Faulty("log", err.Error(), "put it back, or run `supercode daemon restore FILE` with a backup")
	}
	if info, err := os.Stat(string(dir)); err == nil && info.Mode().Perm()&0o077 != 0 {
		return bus.Faulty("log", "other users can look into "+string(dir), "chmod 700 "+string(dir))
	}
	return bus.Sound("log", fmt.Sprintf("%d events in %s", events, tilde(dir.Log())))
}

func checkConfig(dir home.Dir, d bus.Daemon) bus.Finding {
	if _, err := dir.Config(); err != nil {
		return bus.Faulty("config", err.Error(), "correct the file; no daemon starts until then")
	}
	info, err := os.Stat(dir.Path("config.toml"))
	switch {
	case err != nil:
		return bus.Sound("config", "there is no config.toml, so the defaults hold")
	case d.PID != 0 && info.ModTime().After(d.Since):
		return bus.Faulty("config", "config.toml has changed since the daemon read it", "supercode daemon restart")
	}
	return bus.Sound("config", tilde(dir.Path("config.toml")))
}

func unasked(check string, err error) []bus.Finding {
	return []bus.Finding{bus.Faulty(check, err.Error(), "supercode daemon restart")}
}

func (a *app) checkAgents(ctx context.Context) []bus.Finding {
	findings, err := client.Request(ctx, a.line, bus.CheckAgents, bus.None{})
	if err != nil {
		return unasked("agents", err)
	}
	return findings
}

func (a *app) checkDoors(ctx context.Context) (findings []bus.Finding) {
	peers, err := client.Request(ctx, a.line, bus.ListPeers, bus.Who{})
	if err != nil {
		return unasked("doors", err)
	}
	for _, h := range all.Harnesses() {
		sessions := outside(peers, h.Info().Name)
		checker, hasDoor := h.(harness.Checker)
		if _, missing := installed(h); hasDoor && (missing == nil || len(sessions) > 0) {
			findings = append(findings, checker.Examine(os.Getenv, sessions)...)
			continue
		}
		for _, session := range sessions {
			findings = append(findings, bus.Sound("inbox door", session.Name+" gets its mail when it asks for it"))
		}
	}
	return append(findings, a.checkLinks(ctx)...)
}

// checkMail gives one fault for each agent and kind of trouble that only the owner can clear.
func (a *app) checkMail(ctx context.Context) (findings []bus.Finding) {
	problems, err := client.Request(ctx, a.line, bus.ListProblems, bus.None{})
	if err != nil {
		return unasked("mail", err)
	}
	told := map[string]bool{}
	for _, p := range problems {
		stuck := p.Kind == bus.HeldProblem || p.Kind == bus.UndeliveredProblem
		if key := string(p.Kind) + p.Agent; stuck && p.NeedsOwner && !told[key] {
			told[key] = true
			detail := fmt.Sprintf("mail for %s is stuck: %s", p.Agent, plain.Shorten(plain.Line(p.Reason), 300))
			findings = append(findings, bus.Faulty("mail", detail, p.Remedy+"  (`supercode status` lists it all)"))
		}
	}
	if len(findings) == 0 {
		findings = append(findings, bus.Sound("mail", "none is stuck"))
	}
	return findings
}
