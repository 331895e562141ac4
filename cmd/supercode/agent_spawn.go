package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"supercode/bus"
	"supercode/cmd/supercode/plain"
)

// workerFlags are the flags of `agent spawn` that a session may give.
var workerFlags = []string{"harness", "model", "worktree", "unattended", "wait", "timeout", "json"}

func (a *app) agentSpawn() *cobra.Command {
	var settings agentSettings
	var wait bool
	var limit timeout
	var cmd *cobra.Command
	cmd = a.verb(&cobra.Command{
		Use:   "spawn NAME [TASK] [-- ARGS]",
		Short: "Make an agent and ask it its task, in one step",
		Long: `Makes an agent, asks it TASK, or else stdin, and returns at once. The answer arrives as mail.
In a session the agent is that session's worker: it starts in the session's directory, on its
harness unless another is named, and takes only --harness, --model, --worktree and --unattended.
The owner may give any flag of ` + "`agent create`" + `. Repeating a spawn makes no second agent.`,
		Example: `
  supercode agent spawn parser 'Make Parse accept empty input.' --harness codex --worktree --unattended
  supercode agent spawn docs --harness claude-code --wait < task.md`,
		Args: arguments(1, many),
	}, func(ctx context.Context, args []string) error {
		if dash := cmd.ArgsLenAtDash(); dash > 0 {
			args, settings.agent.Args = args[:dash], args[dash:]
		}
		settings.agent.Name = args[0]
		var task bus.Send
		if err := a.compose(&task, args[1:]); err != nil {
			return err
		}
		defer noteUnreadStdin(args[1:])
		spawned, err := a.spawnAs(ctx, cmd, settings, task)
		if err != nil {
			return err
		}
		if wait {
			note("%s", plain.Spawned(spawned))
			return a.awaitSpawned(ctx, spawned, limit)
		}
		if err := result(a, spawned, "%s", plain.Spawned(spawned)); err != nil {
			return unprinted(err, answerAdvice(spawned.ID))
		}
		return fellShort(spawned.Progress, plain.DoNotResend)
	})
	settings.register(cmd)
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the answer, and print it")
	timeoutFlag(cmd, &limit, answerTimeouts)
	return cmd
}

// spawnAs spawns a worker of the session that runs us, or else an agent of the owner's.
func (a *app) spawnAs(ctx context.Context, cmd *cobra.Command, settings agentSettings, task bus.Send) (spawned bus.Spawned, err error) {
	self, err := a.self(ctx)
	if err != nil {
		return spawned, err
	}
	if self.Owner {
		return a.spawnForOwner(ctx, settings, task)
	}
	spawn := settings.spawn(task)
	beyond := len(settings.agent.Args) > 0
	cmd.Flags().Visit(func(flag *pflag.Flag) { beyond = beyond || !slices.Contains(workerFlags, flag.Name) })
	if beyond {
		spawn.Settings = &settings.agent // for the daemon to refuse
	}
	return a.line.Spawn(ctx, spawn)
}

func (a *app) spawnForOwner(ctx context.Context, settings agentSettings, task bus.Send) (spawned bus.Spawned, err error) {
	if settings.agent.Harness == "" {
		return spawned, bus.Errorf(bus.Invalid, "give --harness, since there is no parent session to take it from: %s", strings.Join(harnessNames(), ", "))
	}
	agent, notes, err := a.prepareAgent(ctx, settings.agent, settings.env)
	if err != nil {
		return spawned, err
	}
	spawn := settings.spawn(task)
	spawn.Settings = &agent
	if spawned, err = a.line.Spawn(ctx, spawn); err != nil || spawned.Repeated {
		return spawned, a.discardEnvironment(agent.Environment, err)
	}
	notes.print()
	return spawned, nil
}

func (a *app) awaitSpawned(ctx context.Context, spawned bus.Spawned, limit timeout) error {
	defer a.reportWhileWaiting(answerAdvice)()
	waiter, err := a.newWaiter(ctx, limit)
	if err != nil {
		return err
	}
	defer waiter.Close()
	asks, err := waiter.Follow(ctx, []string{spawned.ID})
	if err != nil {
		return err
	}
	progress, err := waiter.Wait(ctx, asks[0])
	if err != nil {
		return err
	}
	progress.Placement = spawned.Placement
	return a.printAnswer(ctx, waiter, progress, false)
}
