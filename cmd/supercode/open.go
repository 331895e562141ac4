package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

func (a *app) openAgent() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:   "open NAME",
		Short: "Run an agent's own terminal UI here, on its session",
		Long: `Runs Claude Code or Codex in this terminal, on the agent's session and with its saved variables.
Mail still reaches it. When you leave, the daemon hosts the agent again.`,
		Example:           "  supercode open reviewer",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.names(firstPosition, isHosted),
	}, func(ctx context.Context, args []string) error {
		if err := a.ownerOnly(ctx); err != nil {
			return err
		}
		if !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
			return bus.Errorf(bus.Invalid, "open needs a terminal; a script talks to an agent with `supercode message ask`")
		}
		self, err := proc.Find(os.Getpid())
		if err != nil {
			return err
		}
		opened, err := client.Request(ctx, a.line, bus.OpenRuntime, bus.Opening{Name: args[0], Process: self})
		if err == nil && a.json {
			err = writeJSON(opened)
		}
		if err != nil {
			return err
		}
		return a.become(opened)
	})
}

// become replaces this process with the terminal UI. The daemon waits for this
// very process, so there is no supervisor whose death could leave the UI unaccounted for.
func (a *app) become(opened bus.Opened) error {
	cli, err := lastingPath()
	if err != nil {
		return err
	}
	base := harness.Base{Home: a.line.Home(), UserHome: os.Getenv("HOME"), Login: os.Getenv("USER"), CLI: cli}
	spec, err := base.Spec(opened.Agent, bus.Session{})
	if err != nil {
		return err
	}
	environ := slices.DeleteFunc(os.Environ(), func(entry string) bool { return !describesTerminal(entry) })
	for name, value := range spec.Env {
		if entry := name + "=" + value; !describesTerminal(entry) || os.Getenv(name) == "" {
			environ = append(environ, entry)
		}
	}
	program, err := proc.Installed(opened.Argv[0], spec.Env["PATH"], opened.Agent.Cwd)
	if err == nil {
		err = os.Chdir(opened.Agent.Cwd)
	}
	if err == nil {
		a.line.Close()
		err = syscall.Exec(program, opened.Argv, environ)
	}
	return fmt.Errorf("%s cannot be run: %w", opened.Argv[0], err)
}

// describesTerminal picks this shell's variables that a terminal UI gets. Others,
// such as a key or a harness home, would make it another agent.
func describesTerminal(entry string) bool {
	return slices.ContainsFunc([]string{
		"TERM", "COLORTERM=", "COLORFGBG=", "NO_COLOR=", "FORCE_COLOR=", "CLICOLOR", "LANG=", "LC_", "EDITOR=", "VISUAL=", "PAGER=", "BROWSER=",
		"TMUX", "STY=", "ZELLIJ", "KITTY_", "WEZTERM_", "ITERM_", "GHOSTTY_", "ALACRITTY_", "KONSOLE_", "VTE_VERSION=", "WT_SESSION=", "WSL_",
		"DISPLAY=", "WAYLAND_DISPLAY=", "XAUTHORITY=", "DBUS_SESSION_BUS_ADDRESS=", "SSH_TTY=", "SSH_CONNECTION=", "SSH_AUTH_SOCK=", "GPG_TTY=",
	}, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
}
