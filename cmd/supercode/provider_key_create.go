package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/home"
	"supercode/handlers/harness/all"
)

func (a *app) keyCreate() *cobra.Command {
	var request bus.KeyRequest
	var env environmentFlags
	cmd := a.verb(&cobra.Command{
		Use:   "create TENANT",
		Short: "Make a key, and start listening",
		Long: `Makes a key that reaches the agents of one tenant. Whoever holds it can run commands as you.
A new tenant with no --agent gets an agent of its own. The agents that the key's holder
creates get the variables that are saved now, as with "supercode agent create".`,
		Example: `
  supercode provider key create phone
  supercode provider key create laptop --agent reviewer --agent worker`,
		Args: arguments(1, 1),
	}, func(ctx context.Context, args []string) error {
		request.Tenant = args[0]
		return a.createKey(ctx, request, env)
	})
	cmd.Flags().StringArrayVar(&request.Agents, "agent", nil, "give the tenant the agent `NAME` (repeatable)")
	_ = cmd.RegisterFlagCompletionFunc("agent", a.names(anyPosition, isHosted)) // the flag exists
	env.register(cmd)
	return cmd
}

func (a *app) createKey(ctx context.Context, request bus.KeyRequest, env environmentFlags) error {
	config, err := a.line.Home().Config()
	if err != nil {
		return bus.Errorf(bus.Invalid, "%v", err)
	}
	h, err := all.Find(config.Provider.Harness)
	if err == nil && h.Info().Program == "" {
		err = errors.New("it needs a command, so it cannot be the default; make such an agent with `supercode agent create`, and name it with --agent")
	}
	if err != nil {
		return bus.Errorf(bus.Invalid, "provider.harness in config.toml: %v", err)
	}
	variables, err := env.capture("", h.Info())
	if err != nil {
		return err
	}
	request.Harness = h.Info().Name
	request.Environment, err = a.saveEnvironment(ctx, home.Environment{Variables: variables})
	if err != nil {
		return err
	}
	made, err := client.Request(ctx, a.line, bus.CreateKey, request)
	if err != nil {
		return a.discardEnvironment(request.Environment, err)
	}
	note("Whoever holds this key can run commands on this machine as you. It is shown only now; `supercode provider key revoke %s` revokes it.", made.ID)
	note("Saved for its new agents (%s): %s", made.Harness, strings.Join(slices.Sorted(maps.Keys(variables)), " "))
	return result(a, made, "url     %s\nkey     %s\nagents  %s", made.URL, made.Secret, strings.Join(made.Agents, ", "))
}
