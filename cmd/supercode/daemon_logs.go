package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
)

// logWindow is how much of the end of the daemon's log is read.
const logWindow = 4 << 20

func (a *app) daemonLogs() *cobra.Command {
	type excerpt struct {
		Path string `json:"path"`
		Text string `json:"text"`
	}
	var count int
	cmd := a.verb(&cobra.Command{
		Use:     "logs",
		Short:   "Print the end of the daemon's diagnostics",
		Example: "  supercode daemon logs --lines 20",
		Args:    arguments(0, 0),
	}, func(context.Context, []string) error {
		if count < 1 {
			return bus.Errorf(bus.Invalid, "--lines must be at least 1")
		}
		path := a.line.Home().DaemonLog()
		text, err := lastLines(path, count)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if a.json {
			return writeJSON(excerpt{path, text})
		}
		if text == "" {
			note("Nothing has been written to %s.", path)
		}
		return write(text)
	})
	cmd.Flags().IntVarP(&count, "lines", "n", 200, "print the last `N` lines")
	return cmd
}

func lastLines(path string, count int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return "", err
	}
	end, err := io.ReadAll(io.NewSectionReader(file, max(0, size-logWindow), logWindow))
	lines := slices.Collect(strings.Lines(string(end)))
	return strings.Join(lines[max(0, len(lines)-count):], ""), err
}
