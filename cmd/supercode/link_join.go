package main

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

// maxToken is far more than any token's length.
const maxToken = 64 << 10

func (a *app) linkJoin() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:   "join [TOKEN]",
		Short: "Link this machine to the hub that made a token",
		Long: `Connects with TOKEN, or else the token on stdin, now and whenever the daemon starts.
A machine that has no mail yet takes the name that it was invited under.`,
		Example: "  supercode link join < token.txt",
		Args:    arguments(0, many),
	}, func(ctx context.Context, args []string) error {
		token := strings.Join(args, "")
		if token == "" && !isTerminal(os.Stdin) || token == "-" {
			text, err := io.ReadAll(io.LimitReader(os.Stdin, maxToken))
			if err != nil {
				return err
			}
			token = strings.ToValidUTF8(string(text), "?")
		}
		joined, err := client.Request(ctx, a.line, bus.JoinHub, bus.Invitation{Token: token})
		if err != nil {
			return err
		}
		return result(a, joined, "joined %s as %s; open names here to it with `supercode link allow %[1]s NAME`", joined.Hub, joined.Machine)
	})
}
