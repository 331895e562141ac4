package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"supercode/bus"
)

func (a *app) execute(ctx context.Context, args []string) error {
	for i, arg := range args {
		if !utf8.ValidString(arg) {
			return bus.Errorf(bus.Invalid, "argument %d is not UTF-8 text; convert it (with iconv, say), or check your terminal's encoding", i+1)
		}
	}
	if slices.Equal(slices.Sorted(slices.Values(args)), []string{"--json", "--version"}) {
		args = []string{"version", "--json"}
	}
	cobra.EnableCommandSorting = false
	root := a.root()
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = unknownTopic
	}
	root.SetArgs(shieldText(root, args))
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil || a.ran {
		return err
	}
	return bus.Errorf(bus.Invalid, "%v\nSee `%s --help`.", unknownFlag(cmd, args, err), cmd.CommandPath())
}

// group is a command that only holds others.
func group(name, short, example string, verbs ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:     name,
		Short:   short,
		Example: trimExample(example),
		Args:    unknownVerb,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(verbs...)
	return cmd
}

func trimExample(example string) string { return strings.TrimPrefix(example, "\n") }

// many is the upper bound of arguments that has none.
const many = 1 << 30

// arguments accepts from least to most positional arguments.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; the usage is: %s", cmd.UseLine())
		case len(args) > most:
			return surplus(cmd, args[most])
		}
		if takesText(cmd) {
			args = args[:1]
		}
		return refuseBlanks(cmd, args)
	}
}

// refuseBlanks catches a script's unset variable, which would select a default: --as "" would read the owner's mail.
func refuseBlanks(cmd *cobra.Command, args []string) error {
	if slices.ContainsFunc(args, func(arg string) bool { return strings.TrimSpace(arg) == "" }) {
		return fmt.Errorf("an argument is empty; the usage is: %s", cmd.UseLine())
	}
	for _, name := range []string{"as", "key", "harness", "cwd", "since", "grep"} {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}

// messageIDs cleans ids as they are pasted, and refuses what cannot be one.
// An argument may hold several, since zsh does not split $ids.
func messageIDs(typed ...string) ([]string, error) {
	var ids []string
	for _, arg := range strings.Fields(strings.ReplaceAll(strings.Join(typed, " "), ",", ", ")) {
		id, err := bus.ParseMessageID(arg)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}
