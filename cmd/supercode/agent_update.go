package main

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/home"
	"supercode/handlers/harness"
	"supercode/handlers/harness/all"
)

// changeFlags are those of the verbs that change an agent. Only the ones that are given count.
type changeFlags struct {
	cmd     *cobra.Command
	agent   bus.Agent
	env     environmentFlags
	refresh bool
}

// register adds the flags that bear on the harness's process. harnessFlag names the one that chooses it.
func (f *changeFlags) register(cmd *cobra.Command, harnessFlag string) {
	f.cmd, cmd.Args = cmd, nameAndArgs
	flags := cmd.Flags()
	flags.StringVar(&f.agent.Harness, harnessFlag, "", "hand it over to this `harness`: "+strings.Join(harnessNames(), ", "))
	flags.StringVar(&f.agent.Model, "model", "", "its `model`; empty for the harness's default")
	flags.BoolVar(&f.agent.Unattended, "unattended", false, "run it without permission prompts; --unattended=false brings them back")
	flags.BoolVar(&f.refresh, "refresh-env", false, "save this shell's variables anew")
	f.env.register(cmd)
	completeFlag(cmd, harnessFlag, harnessNames()...)
}

// nameAndArgs accepts NAME [-- ARGS].
func nameAndArgs(cmd *cobra.Command, args []string) error {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args = args[:dash]
	}
	return arguments(1, 1)(cmd, args)
}

func fallbackFlag(cmd *cobra.Command, fallback *bus.Fallback) {
	cmd.Flags().StringVar((*string)(fallback), "fallback", "", "hand it over to `HARNESS[:MODEL]` at a usage limit, or none (default: that of config.toml)")
	completeFlag(cmd, "fallback", append(harnessNames(), string(bus.NoFallback))...)
}

func (a *app) agentUpdate() *cobra.Command {
	var f changeFlags
	cmd := a.verb(&cobra.Command{
		Use:   "update NAME [-- ARGS]",
		Short: "Change an agent's settings, and keep its session and mail",
		Long: `Changes what the flags name, and nothing else. ARGS replace the harness's arguments, and -- alone removes them.
A harness that runs is restarted for a change that concerns it, which is refused during a turn.
Another directory or harness needs a new session, which starts from an account of the old one.`,
		Example: `
  supercode agent update reviewer --refresh-env
  supercode agent update reviewer --model gpt-5 --fallback claude-code`,
		ValidArgsFunction: a.names(firstPosition, isAgent),
	}, func(ctx context.Context, args []string) error {
		_, report, err := a.changeAgent(ctx, &f, args)
		if err != nil {
			return err
		}
		return a.printAgent(report)
	})
	f.register(cmd, "harness")
	flags := cmd.Flags()
	flags.StringVar(&f.agent.Cwd, "cwd", "", "its working `directory`")
	flags.StringVar(&f.agent.Description, "description", "", "what it is for, as `text` that other agents see")
	flags.StringArrayVar(&f.agent.AcceptFrom, "accept-from", nil, "take mail from `NAME` although it has no prompts (repeatable; replaces the list, and '' empties it)")
	fallbackFlag(cmd, &f.agent.Fallback)
	maxTokensFlag(cmd, &f.agent.MaxTokens)
	return cmd
}

func ifGiven[T any](cmd *cobra.Command, flag string, value T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return &value
}

func (f *changeFlags) change(args []string) (change bus.Change, err error) {
	change = bus.Change{
		Model: ifGiven(f.cmd, "model", f.agent.Model), Unattended: ifGiven(f.cmd, "unattended", f.agent.Unattended),
		Cwd: ifGiven(f.cmd, "cwd", f.agent.Cwd), Description: ifGiven(f.cmd, "description", f.agent.Description),
		Fallback:   ifGiven(f.cmd, "fallback", f.agent.Fallback),
		MaxTokens:  ifGiven(f.cmd, "max-tokens", f.agent.MaxTokens),
		AcceptFrom: ifGiven(f.cmd, "accept-from", slices.DeleteFunc(f.agent.AcceptFrom, func(name string) bool { return name == "" })),
	}
	if f.cmd.ArgsLenAtDash() >= 0 {
		change.Args = new(args[1:])
	}
	if f.agent.Harness != "" {
		h, err := all.Find(f.agent.Harness)
		if err != nil {
			return change, bus.Errorf(bus.Invalid, "%v", err)
		}
		change.Harness = new(h.Info().Name)
	}
	if change == (bus.Change{}) && !f.refresh && !f.env.given() {
		return change, bus.Errorf(bus.Invalid, "say what to change; `supercode agent update --help` lists the flags")
	}
	if change.Cwd != nil {
		*change.Cwd, err = existingDirectory(*change.Cwd)
	}
	return change, err
}

// changeAgent makes the change that the flags ask for, and gives the agent before and after.
func (a *app) changeAgent(ctx context.Context, f *changeFlags, args []string) (was, now bus.AgentReport, err error) {
	change, err := f.change(args)
	if err == nil {
		err = a.ownerOnly(ctx)
	}
	if err == nil {
		was, err = client.Request(ctx, a.line, bus.ShowAgent, bus.Target{Name: args[0]})
	}
	if err != nil {
		return was, now, err
	}
	change.Name = was.Address
	// A plain mailbox that gets a harness is set up as `create` would have.
	isNew := was.Harness == "" && change.Harness != nil
	if isNew && change.Cwd == nil && was.Cwd == "" {
		change.Cwd = new(string)
		*change.Cwd, err = existingDirectory("")
		if err != nil {
			return was, now, err
		}
	}
	var saved string
	f.refresh = f.refresh || isNew
	if f.refresh || f.env.given() {
		if saved, err = a.renewEnvironment(ctx, f, was, *cmp.Or(change.Harness, &was.Harness)); err != nil {
			return was, now, err
		}
		change.Environment = &saved
	}
	if now, err = client.Request(ctx, a.line, bus.ChangeAgent, change); err != nil {
		return was, now, a.discardEnvironment(saved, err)
	}
	dropped := slices.DeleteFunc(slices.Clone(was.Variables), func(name string) bool { return slices.Contains(now.Variables, name) })
	if len(dropped) > 0 {
		note("It no longer gets: %s", strings.Join(dropped, " "))
	}
	if len(was.Args) > 0 && len(now.Args) == 0 && change.Args == nil {
		note("Its arguments for %s were dropped; give those for %s after --.", was.Harness, now.Harness)
	}
	if was.Harness != "" && was.Freedom != now.Freedom {
		note("It now %s.", now.Freedom)
	}
	return was, now, nil
}

// renewEnvironment saves the variables with which the agent is to run on that harness.
func (a *app) renewEnvironment(ctx context.Context, f *changeFlags, was bus.AgentReport, harnessName string) (string, error) {
	if harnessName == "" {
		return "", bus.Errorf(bus.Invalid, "%s is a plain mailbox, which has no variables; give it a --harness", was.Name)
	}
	info := all.InfoOf(harnessName)
	old, err := all.EnvironmentFor(a.line.Home(), bus.Agent{Name: was.Name, Harness: was.Harness, Environment: was.Environment}, harnessName)
	if f.refresh {
		return a.refreshEnvironment(ctx, f.env, info, old) // which is also the remedy for an old one that cannot be read
	}
	if err != nil {
		return "", err
	}
	added, err := f.env.captureOver(map[string]string{})
	if err != nil {
		return "", err
	}
	env := all.Environment(nil, harnessName, added)
	for name, variables := range old.Harnesses {
		maps.Copy(variables, env.Harnesses[name])
	}
	env.Harnesses, env.Traits = old.Harnesses, old.Traits
	env.Variables = map[string]string{}
	maps.Copy(env.Variables, old.Variables)
	maps.Copy(env.Variables, added)
	return a.line.Home().SaveEnvironment(env)
}

// refreshEnvironment saves what `create` would save now. What --env once added is kept, with this shell's value if it has one.
func (a *app) refreshEnvironment(ctx context.Context, flags environmentFlags, info harness.Info, old home.Environment) (string, error) {
	variables := all.Variables(os.Environ(), info)
	for name, value := range old.Variables {
		if inherited := len(all.Variables([]string{name + "="}, info)) > 0; !inherited {
			variables[name] = cmp.Or(os.Getenv(name), value)
		}
	}
	variables, err := flags.captureOver(variables)
	if err != nil {
		return "", err
	}
	return a.saveEnvironment(ctx, all.Environment(os.Environ(), info.Name, variables))
}
