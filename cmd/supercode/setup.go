package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/dotfile"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/all"
)

// setupReport is what setup did, or would do, for one harness.
type setupReport struct {
	Harness string       `json:"harness"`
	State   setupState   `json:"state"`
	Changes []fileChange `json:"changes"`
	// Restart names the open sessions that have yet to read the changes.
	Restart []string `json:"restart"`
	Error   string   `json:"error,omitempty"`
}

type fileChange struct {
	File    string `json:"file"`
	Setting string `json:"setting"`
	Former  string `json:"former,omitempty"`
}

type setupState string

const (
	setupChanged   setupState = "changed"
	setupUnchanged setupState = "unchanged"
	setupAbsent    setupState = "not_installed"
	setupRefused   setupState = "refused"
)

type setupRun struct {
	dryRun, undo bool
	server       harness.Server
	ledger       *dotfile.Ledger
}

func (a *app) setup() *cobra.Command {
	var run setupRun
	cmd := a.verb(&cobra.Command{
		Use:   "setup",
		Short: "Give the sessions that you start yourself the MCP tools",
		Long: `Registers the MCP server with each installed harness, and pre-approves its tools and nothing else.
The rest of each file stays as it is. Hosted agents need no setup.`,
		Example: `
  supercode setup --dry-run
  supercode setup
  supercode setup --undo`,
		Args: arguments(0, 0),
	}, func(ctx context.Context, _ []string) error { return a.runSetup(ctx, run) })
	cmd.Flags().BoolVar(&run.dryRun, "dry-run", false, "show the changes, and make none")
	cmd.Flags().BoolVar(&run.undo, "undo", false, "take back what setup changed")
	return cmd
}

func (a *app) runSetup(ctx context.Context, run setupRun) (err error) {
	if err := a.ownerOnly(ctx); err != nil {
		return err
	}
	run.server, err = a.mcpServer()
	if err != nil {
		return err
	}
	run.ledger, err = dotfile.OpenLedger(a.line.Home(), !run.dryRun)
	if err != nil {
		return err
	}
	defer run.ledger.Close()
	var reports []setupReport
	for _, h := range all.Harnesses() {
		if h.Info().Program != "" {
			reports = append(reports, run.connect(h))
		}
	}
	var out strings.Builder
	for i := range reports {
		if reports[i].State == setupChanged {
			reports[i].Restart = a.openSessions(ctx, reports[i].Harness)
		}
		run.describe(&out, reports[i])
	}
	if run.dryRun {
		out.WriteString("This was a dry run; nothing was changed.\n")
	}
	if err := result(a, reports, "%s", out.String()); err != nil {
		return err
	}
	for _, report := range reports {
		if report.State == setupRefused {
			err = &shortfall{exitFailed, "supercode: " + report.Error + "\nCorrect that, then run this again."}
		}
	}
	return err
}

// connect waits out an open session that is writing the same file, and the lock of one that died.
func (run setupRun) connect(h harness.Harness) setupReport {
	report := setupReport{Harness: h.Info().Name, State: setupUnchanged, Changes: []fileChange{}, Restart: []string{}}
	registrar, hasMCP := h.(harness.Registrar)
	_, missing := installed(h)
	if missing != nil {
		report.State = setupAbsent
	}
	// What a harness was given can be taken back after it is uninstalled.
	if !hasMCP || missing != nil && !run.undo {
		return report
	}
	files, deadline := registrar.Registration(os.Getenv, run.server), time.Now().Add(dotfile.LockLife+time.Second)
	err := run.edit(files, &report)
	for errors.Is(err, dotfile.ErrContended) && time.Now().Before(deadline) {
		time.Sleep(100 * time.Millisecond)
		err = run.edit(files, &report)
	}
	if err != nil {
		report.State, report.Error = setupRefused, err.Error()
	}
	return report
}

// edit plans all the files before it writes any, and adds what it changes to the report.
func (run setupRun) edit(files []dotfile.File, report *setupReport) error {
	plan, write := dotfile.Plan, run.ledger.Apply
	if run.undo {
		plan, write = run.ledger.PlanUndo, run.ledger.Forget
	}
	edits, err := plan(files)
	for _, edit := range edits {
		if !run.dryRun {
			if err := write(edit); err != nil {
				return err
			}
		}
		for _, change := range edit.Changes {
			report.State = setupChanged
			report.Changes = append(report.Changes, fileChange{edit.Path, change.String(), change.Former})
		}
	}
	return err
}

func (run setupRun) describe(out *strings.Builder, report setupReport) {
	changed, unchanged, sign, former := "connected", "connected already", "+", "was"
	if run.undo {
		changed, unchanged, sign, former = "disconnected", "nothing to undo", "-", "back to"
	}
	if run.dryRun {
		changed = "would be " + changed
	}
	fmt.Fprintf(out, "%s: %s\n", report.Harness, map[setupState]string{
		setupChanged: changed, setupUnchanged: unchanged, setupAbsent: "not installed", setupRefused: "refused: " + report.Error,
	}[report.State])
	for i, change := range report.Changes {
		if i == 0 || change.File != report.Changes[i-1].File {
			fmt.Fprintf(out, "  %s\n", tilde(change.File))
		}
		if change.Former != "" {
			change.Setting += fmt.Sprintf("  (%s %s)", former, change.Former)
		}
		fmt.Fprintf(out, "    %s %s\n", sign, change.Setting)
	}
	if len(report.Restart) > 0 {
		fmt.Fprintf(out, "  These open sessions need a restart: %s\n", strings.Join(report.Restart, ", "))
	}
}

// openSessions names a harness's sessions that the daemon does not host.
func (a *app) openSessions(ctx context.Context, harnessName string) []string {
	peers, err := client.Request(ctx, a.line, bus.ListPeers, bus.Who{})
	if err != nil {
		note("supercode: the open sessions of %s cannot be listed; restart any that you have: %v", harnessName, err)
	}
	names := []string{}
	for _, peer := range outside(peers, harnessName) {
		names = append(names, fmt.Sprintf("%s (pid %d)", peer.Name, peer.PID))
	}
	return names
}

func outside(peers []bus.Peer, harnessName string) []bus.Peer {
	return slices.DeleteFunc(slices.Clone(peers), func(p bus.Peer) bool {
		return p.Harness != harnessName || !p.State.Live() || p.Door == bus.RuntimeDoor || p.Machine != ""
	})
}

func installed(h harness.Harness) (string, error) {
	return proc.Installed(h.Info().Program, os.Getenv("PATH"), "/")
}

func (a *app) mcpServer() (harness.Server, error) {
	program, err := lastingPath()
	return harness.Server{Program: program, Home: string(a.line.Home()), Tools: harness.ToolNames()}, err
}
