package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// synonyms gives our words for one that other programs use, the likeliest first.
func synonyms(word string) []string {
	switch word {
	case "ls", "list", "ps", "sessions", "peers":
		return []string{"who", "list"}
	case "msg", "mail":
		return []string{"message"}
	case "new", "add", "spawn":
		return []string{"create", "invite"}
	case "rm", "del", "remove":
		return []string{"delete", "revoke", "cancel", "remove"}
	case "read", "recv", "receive", "check":
		return []string{"inbox"}
	case "status", "show", "info", "get":
		return []string{"show", "status", "list"}
	case "tell", "post", "notify":
		return []string{"send"}
	case "history":
		return []string{"log"}
	case "cost", "tokens":
		return []string{"usage"}
	case "kill":
		return []string{"stop"}
	case "mv":
		return []string{"rename"}
	case "init", "install":
		return []string{"setup"}
	case "from":
		return []string{"as"}
	case "dir":
		return []string{"cwd"}
	}
	return nil
}

// meant gives the choice that was probably meant, or "". A far-fetched guess is worse
// than none: `read` is two letters from `send`, and `show` from `stop`.
func meant(typed string, choices []string) string {
	typed = strings.ToLower(typed)
	for _, word := range append([]string{typed}, synonyms(typed)...) {
		if slices.Contains(choices, word) {
			return word
		}
	}
	letters := func(word string) []byte { return slices.Sorted(slices.Values([]byte(word))) }
	distance := func(choice string) int { return levenshtein.ComputeDistance(typed, choice) }
	for _, choice := range slices.SortedStableFunc(slices.Values(choices), func(a, b string) int { return distance(a) - distance(b) }) {
		if distance(choice) <= min(len(typed)/3, 2) || slices.Equal(letters(typed), letters(choice)) ||
			len(typed) > 2 && strings.HasPrefix(choice, typed) {
			return choice
		}
	}
	return ""
}

// meantVerb looks among a group's commands, and then among theirs. One of exactly that name beats a near miss: `stop` is not `top`.
func meantVerb(group *cobra.Command, typed string) *cobra.Command {
	var names []string
	for _, sub := range group.Commands() {
		names = append(names, sub.Name())
	}
	var near *cobra.Command
	if i := slices.Index(names, meant(typed, names)); i >= 0 {
		near = group.Commands()[i]
		if names[i] == typed || slices.Contains(synonyms(typed), names[i]) {
			return near
		}
	}
	for _, sub := range group.Commands() {
		found := meantVerb(sub, typed)
		if found != nil && found.Name() == typed {
			return found
		}
		near = cmp.Or(near, found)
	}
	return near
}

func unknownVerb(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	problem := fmt.Sprintf("`%s` has no command %q", cmd.CommandPath(), args[0])
	if verb := meantVerb(cmd, args[0]); verb != nil {
		return fmt.Errorf("%s; did you mean `%s`?", problem, verb.CommandPath())
	}
	return errors.New(problem)
}

// unknownTopic checks the arguments of `help`, which would answer any with the front page.
func unknownTopic(help *cobra.Command, args []string) error {
	cmd, rest, err := help.Root().Find(args)
	if err != nil || !cmd.HasSubCommands() {
		return err
	}
	return unknownVerb(cmd, rest)
}

// unknownFlag adds to the parser's complaint what to type instead.
func unknownFlag(cmd *cobra.Command, args []string, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	typed := "--" + unknown.GetSpecifiedName()
	// The parser reads -harness as a row of one-letter flags, and names only the part that it did not know.
	if rest := unknown.GetSpecifiedShortnames(); rest != "" {
		if i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") && strings.HasSuffix(arg, rest) }); i >= 0 {
			typed, _, _ = strings.Cut(args[i], "=")
		}
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	problem := "unknown flag: " + typed
	if name := meant(strings.TrimLeft(typed, "-"), names); name != "" {
		return fmt.Errorf("%s; did you mean --%s?", problem, name)
	}
	if takesText(cmd) {
		return fmt.Errorf("%s; the usage is: %s\nIf that is the text of the message, put -- before it", problem, cmd.UseLine())
	}
	return errors.New(problem)
}

// surplus explains an argument too many, which is often a flag's value without the flag.
func surplus(cmd *cobra.Command, arg string) error {
	problem := fmt.Sprintf("%q is one argument too many", arg)
	if harness := meant(arg, harnessNames()); harness != "" && cmd.Flag("harness") != nil {
		return fmt.Errorf("%s; did you mean --harness %s?", problem, harness)
	}
	if cmd.Name() == "inbox" {
		return fmt.Errorf("%s; --as NAME reads a plain mailbox other than your own", problem)
	}
	return fmt.Errorf("%s; the usage is: %s", problem, cmd.UseLine())
}
