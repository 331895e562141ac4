package main

import (
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"
)

// timeout is the value of --timeout. A bare number is seconds.
type timeout struct {
	value time.Duration
	set   bool
}

func timeoutFlag(cmd *cobra.Command, t *timeout, otherwise string) {
	cmd.Flags().Var(t, "timeout", "stop waiting after `D`, such as 90s or 5m (default: "+otherwise+")")
}

func (t *timeout) Type() string { return "duration" }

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
