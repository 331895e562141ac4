package main

import (
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"
)

// timeout is the value of --timeout. It counts from the command's start. A bare number is seconds.
type timeout struct {
	end time.Time
	set bool
}

func timeoutFlag(cmd *cobra.Command, t *timeout, otherwise string) {
	cmd.Flags().Var(t, "timeout", "stop waiting after `D`, such as 90s or 5m (default: "+otherwise+")")
}

func (t *timeout) Type() string { return "duration" }

func (t *timeout) String() string { return "" }

func (t *timeout) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	value, err := time.ParseDuration(text)
	if err != nil || value < 0 {
		return errors.New("give a duration such as 90s, 5m or 1h30m")
	}
	t.end, t.set = time.Now().Add(value), true
	return nil
}

// deadline is when a wait that starts now ends. With no flag and no fallback it is the zero time.
func (t *timeout) deadline(fallback time.Duration) time.Time {
	switch {
	case t.set:
		return t.end
	case fallback > 0:
		return time.Now().Add(fallback)
	}
	return time.Time{}
}

// applyTimeout makes a command's --timeout hold against a daemon that does not answer.
func (a *app) applyTimeout(cmd *cobra.Command) {
	if flag := cmd.Flags().Lookup("timeout"); flag != nil {
		if t, ours := flag.Value.(*timeout); ours && t.set {
			a.line.Bound(t.end)
		}
	}
}
