package world

import (
	"errors"
	"fmt"
	"maps"

	"supercode/scripts/lab/model"
)

// Key is the API key that every harness gives the scripted model.
const Key = "sk-lab-dummy-key-for-the-scripted-model"

// Each harness is configured through files and its own variables, as a hosted agent gets no others.

func (w *World) claude() error {
	dir := w.Home + "/.claude"
	maps.Copy(w.Env, map[string]string{
		"CLAUDE_CONFIG_DIR":       dir,
		"ANTHROPIC_BASE_URL":      w.Model.URL,
		"ANTHROPIC_API_KEY":       Key,
		"CLAUDE_CODE_MAX_RETRIES": "0",

		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC":             "1",
		"CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
	})
	return errors.Join(
		write(dir+"/.claude.json", fmt.Sprintf(`{
  "hasCompletedOnboarding": true, "hasSeenAutoDefaultNotice": true, "hasSeenAutoDefaultNudge": true,
  "customApiKeyResponses": {"approved": [%q], "rejected": []},
  "projects": {%q: {"hasTrustDialogAccepted": true}}
}
`, Key[len(Key)-20:], w.Workspace)),
		write(dir+"/settings.json", fmt.Sprintf(`{
  "permissions": {"defaultMode": "default", "allow": ["Bash(%s *)"]}
}
`, model.FreeShell)))
}

func (w *World) codex() error {
	dir := w.Home + "/.codex"
	w.Env["CODEX_HOME"], w.Env["OPENAI_API_KEY"] = dir, Key
	return write(dir+"/config.toml", fmt.Sprintf(`model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false

[model_providers.mock]
name = "mock"
base_url = "%s/v1"
wire_api = "responses"
env_key = "OPENAI_API_KEY"
request_max_retries = 0
stream_max_retries = 0

# The sandbox puts placeholders in each writable root, and /tmp is not ours.
[sandbox_workspace_write]
exclude_slash_tmp = true

[analytics]
enabled = false

[features]
plugins = false
apps = false
api_key_model_discovery = false
daemon_updates = false

[projects.%q]
trust_level = "trusted"
`, w.Model.URL, w.Workspace))
}

func (w *World) pi() error {
	dir := w.Home + "/.pi/agent"
	w.Env["PI_OFFLINE"], w.Env["PI_TELEMETRY"] = "1", "0"
	return errors.Join(
		write(dir+"/models.json", fmt.Sprintf(`{"providers": {"mock": {
  "baseUrl": "%s/v1", "api": "openai-completions", "apiKey": %q,
  "models": [
    {"id": "mock-model", "input": ["text", "image"]}, {"id": "text-model"},
    {"id": "other-model", "input": ["text", "image"], "cost": {"input": 3, "output": 15, "cacheRead": 0, "cacheWrite": 0}}
  ]
}}}
`, w.Model.URL, Key)),
		write(dir+"/settings.json", `{"defaultProvider": "mock", "defaultModel": "mock-model"}`+"\n"))
}

// OpenCode2 names version 2 of OpenCode among a world's harnesses. It is then the world's `opencode`.
const OpenCode2 = "opencode2"

func (w *World) opencode() error {
	for _, feature := range []string{"AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE"} {
		w.Env["OPENCODE_DISABLE_"+feature] = "1"
	}
	return errors.Join(
		// OpenCode installs its plugin library from npm at every start.
		write(w.Home+"/.npmrc", "offline=true\n"),
		write(w.Home+"/.config/opencode/.npmrc", "offline=true\n"),
		write(w.Home+"/.config/opencode/opencode.json", fmt.Sprintf(`{
  "model": "mock/mock-model", "small_model": "mock/mock-model", "enabled_providers": ["mock"],
  "share": "disabled", "autoupdate": false, "snapshot": false,
  "permission": {"bash": {"*": "ask", "%s *": "allow"}},
  "provider": {"mock": {
    "npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": %q},
    "models": {"mock-model": {"modalities": {"input": ["text", "image"], "output": ["text"]}}, "other-model": {
      "modalities": {"input": ["text"], "output": ["text"]}, "limit": {"context": 200000, "output": 8000}, "cost": {"input": 3, "output": 15}
    }}
  }}
}
`, model.FreeShell, w.Model.URL, Key)))
}

func (w *World) gemini() error {
	maps.Copy(w.Env, map[string]string{
		"GEMINI_API_KEY":             Key,
		"GOOGLE_GEMINI_BASE_URL":     w.Model.URL,
		"GEMINI_CLI_TRUST_WORKSPACE": "true",
	})
	// Gemini judges what is inside a wrapper as well, so here the guarded command is the exception.
	policy := fmt.Sprintf(`[[rule]]
toolName = "run_shell_command"
commandRegex = "."
decision = "allow"
allowRedirection = true
allowCommandSubstitution = true
priority = 100

[[rule]]
toolName = "run_shell_command"
commandPrefix = %q
decision = "ask_user"
priority = 200
`, model.GuardedShell)
	return errors.Join(write(w.Home+"/.gemini/policies/lab.toml", policy), write(w.Home+"/.gemini/settings.json", `{
  "model": {"name": "gemini-2.5-flash"},
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 2},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "tools": {"useRipgrep": false}
}
`))
}
