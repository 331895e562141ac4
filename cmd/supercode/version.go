package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
)

func (a *app) version() *cobra.Command {
	type release struct {
		Version string `json:"version"`
	}
	return a.verb(&cobra.Command{
		Use:     "version",
		Short:   "Print this program's version",
		Example: "  supercode version",
		Args:    arguments(0, 0),
	}, func(context.Context, []string) error {
		return result(a, release{bus.Version}, "supercode %s", bus.Version)
	})
}
