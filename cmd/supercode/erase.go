package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) erase() *cobra.Command {
	var request bus.Erase
	var cmd *cobra.Command
	cmd = a.verb(&cobra.Command{
		Use:   "erase {ID... | --text -}",
		Short: "Remove a message's text, or a string wherever it stands, from every file of the home",
		Long: "Removes text for good. Ids, receipts and order stay. Without --yes it only shows what it would do.\n" +
			"The daemon starts afresh for it, and commands wait meanwhile.",
		Example: "  supercode erase m-5f0c1e9a7b3d4c2e8a6f1b0d --yes\n  printenv LEAKED_KEY | supercode erase --text - --yes",
		Args:    arguments(0, many),
	}, func(ctx context.Context, args []string) (err error) {
		typed := request.Text != "-" && request.Text != ""
		switch {
		case cmd.Flags().Changed("text") == (len(args) > 0):
			return bus.Errorf(bus.Invalid, "give either the ids of messages, or --text - with the string on stdin")
		case len(args) > 0:
			request.IDs = args
		case request.Text == "-":
			request.Text, err = readSecret()
		}
		if err != nil {
			return err
		}
		if len(args) == 0 && (request.Text == "" || !utf8.ValidString(request.Text)) {
			return bus.Errorf(bus.Invalid, "the text to erase is empty, or is not UTF-8")
		}
		request.Request = bus.RandomHex(12)
		var erasure bus.Erasure
		err = a.line.Repeat(ctx, time.Time{}, func(ctx context.Context, c *client.Client) (err error) {
			erasure, err = client.Call(ctx, c, bus.EraseText, request)
			return err
		})
		if err != nil {
			return err
		}
		if typed {
			erasure.Remains = append(erasure.Remains, "your shell's history, since the text was on the command line")
		}
		return result(a, erasure, "%s", describeErasure(erasure))
	})
	cmd.Flags().StringVar(&request.Text, "text", "", "erase this `STRING`, or with - the one on stdin")
	cmd.Flags().BoolVarP(&request.Confirmed, "yes", "y", false, "erase it, instead of showing what would be erased")
	return cmd
}

// readSecret leaves out the white space around it, such as the newline that echo adds.
func readSecret() (string, error) {
	if isTerminal(os.Stdin) {
		note("Type the text to erase, then Ctrl-D on a line of its own.")
	}
	data, err := io.ReadAll(io.LimitReader(os.Stdin, bus.MaxBody+1))
	if len(data) > bus.MaxBody {
		return "", bus.Errorf(bus.Invalid, "the text to erase is over the limit of 1 MiB")
	}
	return strings.TrimSpace(string(data)), err
}

func describeErasure(e bus.Erasure) string {
	verb := "would erase"
	if e.Done {
		verb = "erased"
	}
	lines := []string{fmt.Sprintf("%s it from messages: %d, events: %d, steps of turns: %d, other files: %d", verb, len(e.IDs), e.Events, e.Outputs, len(e.Files))}
	for _, place := range append(e.IDs, e.Files...) {
		lines = append(lines, "  "+place)
	}
	lines = append(lines, "It may remain in:")
	for _, place := range e.Remains {
		lines = append(lines, "  "+place)
	}
	if !e.Done {
		lines = append(lines, "Nothing was changed. Add --yes to erase it for good.")
	}
	return strings.Join(lines, "\n")
}
