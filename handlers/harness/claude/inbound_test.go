package claude

import (
	"errors"
	"os"
	"testing"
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
