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
	var agent bus.Agent
	var env environmentFlags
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
		agent.Name, agent.Args = args[0], args[1:]
		return a.createAgent(ctx, agent, env)
	})
	flags := cmd.Flags()
	flags.StringVar(&agent.Harness, "harness", "", "the `program` that runs it: "+strings.Join(harnessNames(), ", "))
	flags.StringVar(&agent.Cwd, "cwd", "", "its working `directory` (default: this one)")
	flags.StringVar(&agent.Model, "model", "", "its `model` (default: the harness's)")
	flags.StringVar(&agent.Description, "description", "", "what it is for, as `text` that other agents see")
	flags.BoolVar(&agent.Unattended, "unattended", false, "answer its routine permission prompts for it")
	flags.StringArrayVar(&agent.AcceptFrom, "accept-from", nil, "take mail from `NAME` although it has no prompts (repeatable)")
	fallbackFlag(cmd, &agent.Fallback)
	env.register(cmd)
	completeFlag(cmd, "harness", harnessNames()...)
	return cmd
}

func (a *app) createAgent(ctx context.Context, agent bus.Agent, env environmentFlags) (err error) {
	if agent.Cwd, err = existingDirectory(agent.Cwd); err != nil {
		return err
	}
	var variables map[string]string
	var missing error
	if agent.Harness != "" {
		h, err := all.Find(agent.Harness)
		if err != nil {
			return bus.Errorf(bus.Invalid, "%v", err)
		}
		agent.Harness, agent.TerminalMode = h.Info().Name, true
		if variables, err = env.capture(agent.Name, h.Info()); err != nil {
			return err
		}
		if program := h.Info().Program; program != "" {
			_, missing = proc.Installed(program, variables["PATH"], agent.Cwd)
		}
		if agent.Environment, err = a.saveEnvironment(ctx, all.Environment(os.Environ(), agent.Harness, variables)); err != nil {
			return err
		}
	} else if agent.Model != "" || agent.Unattended || len(agent.Args) > 0 || env.given() {
		return bus.Errorf(bus.Invalid, "--model, --unattended, --env and ARGS need --harness: %s", strings.Join(harnessNames(), ", "))
	}
	created, err := client.Request(ctx, a.line, bus.CreateAgent, agent)
	if err != nil {
		return a.discardEnvironment(agent.Environment, err)
	}
	if len(variables) > 0 {
		note("Saved for its harness: %s", strings.Join(slices.Sorted(maps.Keys(variables)), " "))
	}
	if missing != nil {
		note("It cannot start yet: %v.", missing)
	}
	return result(a, created, "created %s (%s)  %s", created.Name, cmp.Or(agent.Harness, "a plain mailbox"), created.Address)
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
