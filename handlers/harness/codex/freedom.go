package codex

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"

	"supercode/bus"
)

// AsArgs implements harness.Configured. The settings come first, since the command line overrules them.
func (Harness) AsArgs(session bus.Session, args []string) (all []string) {
	var config map[string]any
	_ = readConfig(session.Home, &config) // Codex itself does not start with a damaged file
	for _, key := range []string{"approval_policy", "sandbox_mode", "approvals_reviewer", "default_permissions"} {
		if value, isWord := config[key].(string); isWord {
			all = append(all, "--config="+key+"="+value)
		}
	}
	return append(all, args...)
}

// readConfig takes a missing config.toml for an empty one.
func readConfig[Config any](home string, config *Config) error {
	text, _ := os.ReadFile(filepath.Join(home, "config.toml"))
	return toml.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), config)
}
