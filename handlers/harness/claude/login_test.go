package claude

import (
	"fmt"
	"strings"
	"testing"

	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

func TestDeclinedKeyIsNotBilled(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		answer     string
		inSettings bool
		key, shown string
	}{
		{"approved", false, world.Key, "API key from ANTHROPIC_API_KEY"},
		{"rejected", false, "made-up", "Claude Max subscription"},
		{"rejected", true, "made-up", "Claude Max subscription"},
	} {
		w := world.ForTest(t, Name)
		subscribe(t, w)
		put(t, stateFile(w.Getenv), fmt.Sprintf(`{"customApiKeyResponses": {%q: [%q]}}`, c.answer, world.Key[len(world.Key)-20:]))
		if c.inSettings {
			put(t, settingsFile(w), fmt.Sprintf(`{"permissions": {"allow": ["Bash(env *)"]}, "env": {%q: %q}}`, keyVariable, world.Key))
		} else {
			w.Env[keyVariable] = world.Key
		}
		s := hosted.Start(t, Harness{}, hosted.Spec(t, w))
		s.Turn(t, w.Model.Cue(model.Reply{Shell: "printenv " + keyVariable}))
		if r := latest(w); r.Key != c.key || s.Session().Credential != c.shown || !r.Fresh().Has(world.Key) {
			t.Errorf("%+v: paid with %s, shown as %q, and its shell said %q", c, r.Key, s.Session().Credential, r.Fresh().Text())
		}
	}

	w, spec := setup(t)
	put(t, stateFile(w.Getenv), fmt.Sprintf(`{"customApiKeyResponses": {"rejected": [%q]}}`, world.Key[len(world.Key)-20:]))
	if _, err := (Harness{}).Start(world.Context(t), spec); err == nil || !strings.Contains(err.Error(), "not to use this "+keyVariable) {
		t.Errorf("with no other login: %v", err)
	}
}
