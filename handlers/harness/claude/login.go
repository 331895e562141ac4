package claude

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"supercode/handlers/harness"
)

const keyVariable = "ANTHROPIC_API_KEY"

// account is the credential that Claude Code says it uses.
type account struct {
	Provider     string `json:"apiProvider"`
	TokenSource  string `json:"tokenSource"`
	KeySource    string `json:"apiKeySource"`
	Subscription string `json:"subscriptionType"`
	Email        string `json:"email"`
}

// missing is true only if Claude Code says outright that it has no credential of any kind.
func (a account) missing() bool {
	return a.Provider == "firstParty" && a.TokenSource == "none" && (a.KeySource == "" || a.KeySource == "none") && a.Email == ""
}

// String names the credential's kind and source, and nothing secret.
func (a account) String() string {
	switch {
	case a.Provider != "firstParty":
		return a.Provider
	case a.KeySource != "" && a.KeySource != "none":
		return "API key from " + a.KeySource
	case a.Subscription != "":
		return a.Subscription + " subscription"
	}
	return "token from " + cmp.Or(a.TokenSource, "its login")
}

func stateFile(getenv func(string) string) string {
	return filepath.Join(cmp.Or(getenv("CLAUDE_CONFIG_DIR"), getenv("HOME")), ".claude.json")
}

// readJSON reads what it can of one of Claude Code's files. One that is missing or damaged says nothing.
func readJSON[T any](path string) T { return harness.Parse[T](readSettings(path)) }

func readSettings(path string) []byte {
	text, _ := os.ReadFile(path)
	return bytes.TrimPrefix(text, []byte("\ufeff"))
}

// declined reports whether the user has told Claude Code's terminal not to use a key. It remembers a key's last 20 characters.
func declined(getenv func(string) string, key string) bool {
	type state struct {
		Keys struct{ Approved, Rejected []string } `json:"customApiKeyResponses"`
	}
	key = strings.TrimSpace(key)
	keys, end := readJSON[state](stateFile(getenv)).Keys, key[max(0, len(key)-20):]
	return key != "" && slices.Contains(keys.Rejected, end) && !slices.Contains(keys.Approved, end)
}

// withoutDeclinedKey gives the environment and arguments with which Claude Code pays as the user's terminal
// would: with -p it uses any key that it finds. The agent's shell commands still get the key, as a terminal's do.
func withoutDeclinedKey(spec harness.Spec, args []string) (map[string]string, []string, error) {
	type settings struct{ Env map[string]string }
	configured := readJSON[settings](Harness{}.userSettings(spec.Getenv).Path).Env[keyVariable]
	key := cmp.Or(configured, spec.Env[keyVariable])
	if !declined(spec.Getenv, key) {
		return spec.Env, args, nil
	}
	if configured != "" {
		args = withBlankKey(args)
	}
	const carrier = "SUPERCODE_DECLINED_API_KEY"
	env, script := maps.Clone(spec.Env), filepath.Join(spec.Scratch, "shell-env")
	delete(env, keyVariable)
	if spec.Scratch == "" {
		return env, args, nil
	}
	env[carrier], env["CLAUDE_ENV_FILE"] = key, script
	return env, args, os.WriteFile(script, []byte("export "+keyVariable+`="$`+carrier+"\"\n"), 0o600)
}

// withBlankKey overrules a key in the user's settings. Only the last --settings counts, so one that was given as JSON is extended.
func withBlankKey(args []string) []string {
	given := harness.Option(args, "--settings")
	if given != "" && !strings.HasPrefix(given, "{") {
		return args // the agent's own file, which is its creator's choice
	}
	settings := harness.Parse[map[string]json.RawMessage]([]byte(cmp.Or(given, "{}")))
	env := map[string]string{keyVariable: ""}
	if settings == nil || settings["env"] != nil && json.Unmarshal(settings["env"], &env) != nil {
		return args // Claude Code says what is wrong with it
	}
	settings["env"], _ = json.Marshal(env) // strings always marshal
	text, _ := json.Marshal(settings)
	return append(slices.Clip(args), "--settings", string(text))
}
