package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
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
	for _, name := range []string{"as", "key", "harness", "cwd"} {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}

// messageIDs cleans ids as they are pasted, and refuses what cannot be one.
func messageIDs(typed ...string) ([]string, error) {
	var ids []string
	for _, arg := range typed {
		id, err := bus.ParseMessageID(arg)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// timeout is the value of --timeout. A bare number is seconds.
type timeout struct {
	value time.Duration
	set   bool
}

func timeoutFlag(cmd *cobra.Command, t *timeout, otherwise string) {
	cmd.Flags().Var(t, "timeout", "stop waiting after `D`, such as 90s or 5m (default: "+otherwise+")")
}

func (t *timeout) Type() string   { return "duration" }
func (t *timeout) String() string { return "" }

func (t *timeout) Set(text string) (err error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	if t.value, err = time.ParseDuration(text); err != nil || t.value < 0 {
		return errors.New("give a duration such as 90s, 5m or 1h30m")
	}
	t.set = true
	return nil
}

// deadline is when a wait that starts now ends. With no flag and no fallback it is the zero time.
func (t *timeout) deadline(fallback time.Duration) time.Time {
	switch {
	case t.set:
		return time.Now().Add(t.value)
	case fallback > 0:
		return time.Now().Add(fallback)
	}
	return time.Time{}
}
