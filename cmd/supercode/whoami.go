package main

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) whoami() *cobra.Command {
	cmd := a.verb(&cobra.Command{
		Use:     "whoami",
		Short:   "Show the name and address that your mail comes from",
		Example: "  supercode whoami",
		Args:    arguments(0, 0),
	}, func(ctx context.Context, _ []string) error {
		self, err := a.self(ctx)
		if err != nil {
			return err
		}
		return result(a, self, "%s  %s", self.Name, self.Address)
	})
	a.asFlag(cmd)
	return cmd
}
