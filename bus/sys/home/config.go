package home

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/pelletier/go-toml/v2"

	"supercode/bus"
)

// Config is config.toml. Every setting has a default, and the file need not exist.
type Config struct {
	Machine       string       `toml:"machine"`
	HopLimit      int          `toml:"hop_limit"`
	RateLimit     int          `toml:"rate_limit"`
	RateWindow    bus.Duration `toml:"rate_window"`
	TurnLimit     int          `toml:"turn_limit"`
	StallAfter    bus.Duration `toml:"stall_after"`
	IdleTimeout   bus.Duration `toml:"idle_timeout"`
	TurnsMaxBytes int64        `toml:"turns_max_bytes"`
	NotifyCommand Command      `toml:"notify_command"`
	Fallback      bus.Fallback `toml:"fallback"`
	Provider      Provider     `toml:"provider"`
	Web           Web          `toml:"web"`

	KeeperTimeout bus.Duration `toml:"keeper_timeout"`
	KeepAwake     bool         `toml:"keep_awake"`

	MaxWorkers int `toml:"max_workers"`
	MaxDepth   int `toml:"max_depth"`
}

// Command is a program and its arguments. In TOML it is an array, or one string for sh -c.
type Command []string

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Command) UnmarshalText(text []byte) error {
	*c = nil
	if len(text) > 0 {
		*c = Command{"/bin/sh", "-c", string(text)}
	}
	return nil
}

// DefaultConfig is the configuration of a home that has no config.toml.
func DefaultConfig() Config {
	return Config{
		HopLimit:      50,
		RateLimit:     60,
		RateWindow:    bus.Duration(10 * time.Minute),
		TurnLimit:     1000,
		StallAfter:    bus.Duration(15 * time.Minute),
		IdleTimeout:   bus.Duration(15 * time.Minute),
		TurnsMaxBytes: 4 << 30,
		Provider:      defaultProvider(),
		KeeperTimeout: bus.Duration(10 * time.Minute),
		KeepAwake:     true,
		MaxWorkers:    8,
		MaxDepth:      2,
	}
}

// Config reads config.toml. A setting that does not exist is an error, since it is usually a typo.
func (d Dir) Config() (Config, error) {
	config, path := DefaultConfig(), d.Path(ConfigFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return config, nil
	}
	if err != nil {
		return config, err
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&config)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		return config, fmt.Errorf("%s has a setting that does not exist:\n%s", path, unknown.String())
	}
	if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
		return config, fmt.Errorf("%s cannot be read:\n%s", path, wrong.String())
	}
	if err == nil {
		err = config.check()
	}
	if err != nil {
		return config, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

func (c Config) check() error {
	switch {
	case c.Machine != "" && bus.Slug(c.Machine) == "":
		return errors.New("machine needs at least one of the letters a to z or a digit")
	case c.HopLimit < 1 || c.RateLimit < 1 || c.TurnLimit < 1 || c.TurnsMaxBytes < 1:
		return errors.New("hop_limit, rate_limit, turn_limit and turns_max_bytes must be above zero")
	case min(c.RateWindow, c.StallAfter, c.IdleTimeout) < bus.Duration(10*time.Millisecond):
		// TOML takes a bare number for nanoseconds.
		return errors.New(`rate_window, stall_after and idle_timeout are durations with a unit, such as "15m"`)
	}
	if c.KeeperTimeout < bus.Duration(time.Second) {
		return errors.New(`keeper_timeout is a duration of at least a second, such as "10m"`)
	}
	if c.MaxWorkers < 1 || c.MaxDepth < 0 {
		return errors.New("max_workers must be above zero, and max_depth cannot be below it")
	}
	return cmp.Or(c.Provider.check(), c.Web.check())
}
