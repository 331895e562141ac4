package claude

import (
	"errors"
	"os"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness"
)

func TestWhichSessionsBarMail(t *testing.T) {
	const bypass, hold, accept = `{"permissions":{"defaultMode":"bypassPermissions"}}`, `{"crossSessionInbound":"hold"}`, `{"crossSessionInbound":"accept"}`
	for _, c := range []struct {
		user, project string
		args          []string
		want          Barrier
	}{
		{"", "", nil, ""},
		{"\ufeff" + hold, "", nil, Holds},
		{accept, `{"crossSessionInbound":"refuse"}`, nil, Refuses},
		{hold, "", []string{"--settings", accept}, ""},
		{hold, accept, []string{"--settings=../home/settings.json"}, Holds},
		{"", bypass, nil, Bypasses},
		{bypass, "", []string{"--permission-mode=plan"}, ""},
		{"", "", []string{"--dangerously-skip-permissions"}, Bypasses},
		{"", "", []string{"--allow-dangerously-skip-permissions"}, MayBypass},
		{accept, "", []string{"--allow-dangerously-skip-permissions"}, ""},
		{accept, "", []string{"--permission-mode", "bypassPermissions"}, ""},
	} {
		dir := t.TempDir()
		err := errors.Join(os.Mkdir(dir+"/home", 0o700), os.MkdirAll(dir+"/work/.claude", 0o700),
			os.WriteFile(dir+"/home/settings.json", []byte(c.user), 0o600), os.WriteFile(dir+"/work/.claude/settings.json", []byte(c.project), 0o600))
		if got := BarrierOf(dir+"/home", dir+"/work", c.args); got != c.want || err != nil {
			t.Errorf("%+v: it %s (%v)", c, got, err)
		}
	}
}

func TestOldReleaseThatHoldsMailGetsNone(t *testing.T) {
	home := t.TempDir()
	open := func(version string) bool {
		return Entry{PID: os.Getpid(), Socket: "/socket", Version: version}.sighting(home, bus.Process{}, "").Door == bus.RelayDoor
	}
	if !open("2.1.287") {
		t.Error("one that holds nothing is out of reach")
	}
	put(t, home+"/settings.json", `{"crossSessionInbound": "hold"}`)
	if open("2.1.287") || !open(leastVersion) {
		t.Error("want the older one alone out of reach")
	}
}

func TestPolicyNamesWhatStopsARelay(t *testing.T) {
	for text, want := range map[string]string{
		`{"apiKeyHelper": "x", "crossSessionInbound": "accept", "env": {"ANTHROPIC_AUTH_TOKEN": "x", "CLAUDE_CODE_USE_VERTEX": "0"}}`: "",
		`{"allowedHttpHookUrls": ["http://127.0.0.1:*"]}`: "",
		`{"allowedHttpHookUrls": []}`:                     "allowedHttpHookUrls",
		`{"forceLoginOrgUUID": ["a"]}`:                    "forceLoginOrgUUID",
		`{"disableAllHooks": true}`:                       "disableAllHooks",
		`{"crossSessionInbound": "hold"}`:                 "crossSessionInbound",
		`{"permissions": {"deny": ["SendMessage"]}}`:      "permissions.deny",
		`{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}`:       "env.CLAUDE_CODE_USE_BEDROCK",
	} {
		if got := harness.Parse[policy]([]byte(text)).against(); got != want {
			t.Errorf("%s gave %q", text, got)
		}
	}
}
