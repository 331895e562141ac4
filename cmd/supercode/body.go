package main

import (
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"supercode/bus"
)

// shield hides a leading dash from the flag parser. No real argument can hold it.
const shield = "\x00"

func takesText(cmd *cobra.Command) bool { return strings.HasSuffix(cmd.Use, "[TEXT]") }

// shieldText marks the arguments that begin with a dash but cannot be flags,
// such as "- first item" or "--force is needed". A mistyped flag stays an error.
func shieldText(root *cobra.Command, args []string) []string {
	if !slices.ContainsFunc(args, dashedText) {
		return args
	}
	cmd, _, err := root.Find(args)
	if err != nil || !takesText(cmd) {
		return args
	}
	args = slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, _, hasValue := strings.Cut(strings.TrimPrefix(args[i], "--"), "=")
		switch flag := cmd.Flag(name); {
		case flag != nil && strings.HasPrefix(args[i], "--"):
			if !hasValue && flag.NoOptDefVal == "" {
				i++ // its value
			}
		case dashedText(args[i]):
			args[i] = shield + args[i]
		}
	}
	return args
}

func dashedText(arg string) bool {
	if len(arg) < 2 || arg[0] != '-' || arg == "--" {
		return false
	}
	name := strings.TrimPrefix(arg[1:], "-")
	return name[0] < 'a' || name[0] > 'z' || strings.ContainsFunc(name, unicode.IsSpace)
}

// readBody gives the text that words spell, or stdin if there are none or only a dash.
func readBody(words []string) (string, error) {
	if len(words) == 0 || len(words) == 1 && words[0] == "-" {
		return readStdin()
	}
	if len(words) > 1 && slices.ContainsFunc(words, func(word string) bool { return strings.ContainsFunc(word, unicode.IsSpace) }) {
		return "", bus.Errorf(bus.Invalid, "the text is in %d arguments, some of them quoted; name one recipient, and quote the whole text as one argument", len(words))
	}
	body := strings.ReplaceAll(strings.Join(words, " "), shield, "")
	return body, bus.CheckBody(body)
}

func readStdin() (string, error) {
	if isTerminal(os.Stdin) {
		note("Type the message, then Ctrl-D on a line of its own.")
	}
	data, err := io.ReadAll(io.LimitReader(os.Stdin, bus.MaxBody+1))
	if err != nil {
		return "", bus.Errorf(bus.Invalid, "the body cannot be read from stdin: %v", err)
	}
	body := string(data)
	return body, bus.CheckBody(body)
}
