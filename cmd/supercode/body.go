package main

import (
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"supercode/bus"
)

// shield hides a leading dash from the flag parser. No real argument can hold it.
const shield = "\x00"

func takesText(cmd *cobra.Command) bool {
	return strings.HasSuffix(cmd.Use, "[TEXT]") || strings.Contains(cmd.Use, "[TASK]")
}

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
	if meanStdin(words) {
		return readStdin()
	}
	if len(words) > 1 && slices.ContainsFunc(words, func(word string) bool { return strings.ContainsFunc(word, unicode.IsSpace) }) {
		return "", bus.Errorf(bus.Invalid, "the text is in %d arguments, some of them quoted; name one recipient, and quote the whole text as one argument", len(words))
	}
	body := strings.ReplaceAll(strings.Join(words, " "), shield, "")
	if len(words) > 1 && !strings.Contains(strings.Join(os.Args, " "), body) {
		return "", bus.Errorf(bus.Invalid, "a flag stands between the words of the text; quote the whole text as one argument, and a flag's value too")
	}
	return body, bus.CheckBody(body)
}

func meanStdin(words []string) bool { return len(words) == 0 || len(words) == 1 && words[0] == "-" }

// noteUnreadStdin comes last in a send, when the command before it in a pipeline has had time to write.
func noteUnreadStdin(words []string) {
	if !meanStdin(words) && pipedIn() {
		note("supercode: stdin was not sent, since the text is on the command line. To send both: { echo TEXT; COMMAND; } | supercode message ...")
	}
}

// pipedIn reports whether stdin holds input that is for this command alone, unlike that of a `while read` loop around it.
func pipedIn() bool {
	stdin, err := os.Stdin.Stat()
	switch {
	case err != nil:
	case stdin.Mode().IsRegular():
		offset, err := os.Stdin.Seek(0, io.SeekCurrent)
		return err == nil && offset == 0 && stdin.Size() > 0
	case stdin.Mode()&os.ModeNamedPipe != 0:
		ready := []unix.PollFd{{Fd: 0, Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, 0); err != nil || ready[0].Revents&unix.POLLIN == 0 {
			return false
		}
		// A loop's shell has the same pipe, which only Linux shows.
		parent, err := os.Stat("/proc/" + strconv.Itoa(os.Getppid()) + "/fd/0")
		return err == nil && !os.SameFile(stdin, parent)
	}
	return false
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
