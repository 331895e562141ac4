package claude

import (
	"encoding/json"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// managedFiles gives the files of an administrator's settings, each of which overrules those before it, and all others.
func managedFiles() []string {
	dir := "/etc/claude-code"
	if runtime.GOOS == "darwin" {
		dir = "/Library/Application Support/ClaudeCode"
	}
	more, _ := filepath.Glob(dir + "/managed-settings.d/*.json")
	return append([]string{dir + "/managed-settings.json"}, more...)
}

// policy is what we read of managed settings.
type policy struct {
	LoginMethod       string            `json:"forceLoginMethod"`
	LoginOrganization json.RawMessage   `json:"forceLoginOrgUUID"`
	Env               map[string]string `json:"env"`
	OnlyManagedHooks  bool              `json:"allowManagedHooksOnly"`
	NoHooks           bool              `json:"disableAllHooks"`
	Inbound           string            `json:"crossSessionInbound"`
	HookURLs          []string          `json:"allowedHttpHookUrls"`
	Permissions       struct {
		Deny []string `json:"deny"`
	} `json:"permissions"`
}

// against names the setting that keeps a relay from working, or gives "". A relay has the daemon
// for its model, under a key of the daemon's, and passes on replies and holds through HTTP hooks.
func (p policy) against() string {
	for _, name := range []string{"ANTHROPIC_BASE_URL", keyVariable} {
		if p.Env[name] != "" {
			return "env." + name
		}
	}
	for _, name := range []string{"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"} {
		if !slices.Contains([]string{"", "0", "false"}, p.Env[name]) {
			return "env." + name
		}
	}
	loopback := func(url string) bool { return url == "*" || strings.HasPrefix(url, "http://127.0.0.1:*") }
	switch {
	case p.LoginMethod != "":
		return "forceLoginMethod"
	case p.LoginOrganization != nil:
		return "forceLoginOrgUUID"
	case p.Inbound == "hold" || p.Inbound == "refuse":
		return "crossSessionInbound"
	case p.OnlyManagedHooks:
		return "allowManagedHooksOnly"
	case p.NoHooks:
		return "disableAllHooks"
	case p.HookURLs != nil && !slices.ContainsFunc(p.HookURLs, loopback):
		return "allowedHttpHookUrls"
	case slices.Contains(p.Permissions.Deny, "SendMessage"):
		return "permissions.deny"
	}
	return ""
}

// relayObstacle says which managed setting stops every relay, or gives "".
func relayObstacle() string {
	for _, path := range managedFiles() {
		if setting := readJSON[policy](path).against(); setting != "" {
			return "the managed setting " + setting + " in " + path + " stops the relay that carries mail into Claude Code"
		}
	}
	return ""
}
