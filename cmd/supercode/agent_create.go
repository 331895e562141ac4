package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness/all"
)

func (a *app) agentCreate() *cobra.Command {
	var settings agentSettings
	cmd := a.verb(&cobra.Command{
		Use:   "create NAME [-- ARGS]",
		Short: "Make an agent, or without --harness a plain mailbox",
		Long: `Makes an agent, whose harness starts with its first message. ARGS go to the harness.
The harness gets the variables that are saved now, whichever shell starts the daemon:
PATH, proxy and locale settings, the harness's own, and those of --env and --env-file.
It also gets this shell's umask, resource limits and niceness.`,
		Example: `
  supercode agent create reviewer --harness codex --cwd ~/src/shop
  supercode agent create worker --harness claude-code --env GH_TOKEN -- --add-dir ../docs
  supercode agent create ci`,
		Args: nameAndArgs,
	}, func(ctx context.Context, args []string) error {
		settings.agent.Name, settings.agent.Args = args[0], args[1:]
		created, err := a.createAgent(ctx, settings)
		if err != nil {
			return err
		}
		text := fmt.Sprintf("created %s (%s)  %s", created.Name, cmp.Or(all.InfoOf(settings.agent.Harness).Name, "a plain mailbox"), created.Address)
		if created.Branch != "" {
			text += fmt.Sprintf("\nit works in %s, on branch %s", created.Cwd, created.Branch)
		}
		return result(a, created, "%s", text)
	})
	settings.register(cmd)
	return cmd
}

// agentSettings are the flags of `agent create`.
type agentSettings struct {
	agent bus.Agent
	env   environmentFlags
	// base is where its worktree starts, if it is to have one.
	base string
}

func (s *agentSettings) register(cmd *cobra.Command) {
	flags, agent := cmd.Flags(), &s.agent
	flags.StringVar(&agent.Harness, "harness", "", "the `program` that runs it: "+strings.Join(harnessNames(), ", "))
	flags.StringVar(&agent.Cwd, "cwd", "", "its working `directory` (default: this one)")
	flags.StringVar(&agent.Model, "model", "", "its `model` (default: the harness's)")
	flags.StringVar(&agent.Description, "description", "", "what it is for, as `text` that other agents see")
	flags.BoolVar(&agent.Unattended, "unattended", false, "answer its routine permission prompts for it")
	flags.StringArrayVar(&agent.AcceptFrom, "accept-from", nil, "take mail from `NAME` although it has no prompts (repeatable)")
	flags.StringVar(&s.base, "worktree", "", "give it its own git branch and checkout, which start at `BASE`, and commit there after each task")
	flags.Lookup("worktree").NoOptDefVal = "HEAD"
	maxTokensFlag(cmd, &agent.MaxTokens)
	fallbackFlag(cmd, &agent.Fallback)
	s.env.register(cmd)
	completeFlag(cmd, "harness", harnessNames()...)
}

func maxTokensFlag(cmd *cobra.Command, limit *int64) {
	cmd.Flags().Int64Var(limit, "max-tokens", 0, "pause it and its workers once they have used `N` tokens together; 0 for no limit")
}

func (s agentSettings) hasWorktree() bool { return s.base != "" && s.base != "false" }

// spawn gives the part of the settings that a session may choose too.
func (s agentSettings) spawn(task bus.Send) bus.Spawn {
	spawn := bus.Spawn{
		Name: s.agent.Name, Task: task.Body, Source: task.Source,
		Harness: s.agent.Harness, Model: s.agent.Model, Unattended: s.agent.Unattended, Worktree: s.hasWorktree(),
	}
	if spawn.Worktree && s.base != "HEAD" && s.base != "true" {
		spawn.Base = s.base
	}
	return spawn
}

// createdAgent is the JSON of `agent create`.
type createdAgent struct {
	bus.Identity
	Cwd    string `json:"cwd,omitempty"`
	Branch string `json:"branch,omitempty"`
}

func (a *app) createAgent(ctx context.Context, settings agentSettings) (created createdAgent, err error) {
	if settings.hasWorktree() {
		if err := a.ownerOnly(ctx); err != nil {
			return created, err
		}
		spawned, err := a.spawnForOwner(ctx, settings, bus.Send{})
		if err != nil {
			return created, err
		}
		if spawned.Note != "" {
			note("%s", spawned.Note)
		}
		return createdAgent{spawned.Agent, spawned.Cwd, spawned.Branch}, nil
	}
	agent, notes, err := a.prepareAgent(ctx, settings.agent, settings.env)
	if err != nil {
		return created, err
	}
	created.Identity, err = client.Request(ctx, a.line, bus.CreateAgent, agent)
	if err != nil {
		return created, a.discardEnvironment(agent.Environment, err)
	}
	notes.print()
	return created, nil
}

// creationNotes are what the owner is told once an agent is made.
type creationNotes struct {
	variables map[string]string
	missing   error
}

func (n creationNotes) print() {
	if len(n.variables) > 0 {
		note("Saved for its harness: %s", strings.Join(slices.Sorted(maps.Keys(n.variables)), " "))
	}
	if n.missing != nil {
		note("It cannot start yet: %v.", n.missing)
	}
}

// prepareAgent completes an agent's settings from this shell, and saves its variables.
func (a *app) prepareAgent(ctx context.Context, agent bus.Agent, env environmentFlags) (_ bus.Agent, notes creationNotes, err error) {
	agent.Cwd, err = existingDirectory(agent.Cwd)
	if err != nil {
		return agent, notes, err
	}
	if agent.Harness == "" {
		if agent.Model != "" || agent.Unattended || agent.MaxTokens != 0 || len(agent.Args) > 0 || env.given() {
			err = bus.Errorf(bus.Invalid, "--model, --unattended, --max-tokens, --env and ARGS need --harness: %s", strings.Join(harnessNames(), ", "))
		}
		return agent, notes, err
	}
	h, err := all.Find(agent.Harness)
	if err != nil {
		return agent, notes, bus.Errorf(bus.Invalid, "%v", err)
	}
	agent.Harness, agent.TerminalMode = h.Info().Name, true
	notes.variables, err = env.capture(agent.Name, h.Info())
	if err != nil {
		return agent, notes, err
	}
	if program := h.Info().Program; program != "" {
		_, notes.missing = proc.Installed(program, notes.variables["PATH"], agent.Cwd)
	}
	agent.Environment, err = a.saveEnvironment(ctx, all.Environment(os.Environ(), agent.Harness, notes.variables))
	return agent, notes, err
}

func harnessNames() (names []string) {
	for _, h := range all.Harnesses() {
		names = append(names, h.Info().Name)
	}
	return names
}

func existingDirectory(typed string) (string, error) {
	dir, err := home.Absolute(typed)
	if err == nil {
		var info os.FileInfo
		if info, err = os.Stat(dir); err == nil && !info.IsDir() {
			err = fmt.Errorf("%s is not a directory", dir)
		}
	}
	if err == nil && !utf8.ValidString(dir) {
		err = errors.New("its name is not UTF-8 text")
	}
	if err != nil {
		return "", bus.Errorf(bus.Invalid, "the agent's directory cannot be used: %v; give --cwd one that exists", err)
	}
	return dir, nil
}
