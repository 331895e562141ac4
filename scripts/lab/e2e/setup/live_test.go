package setup

import (
	"os"
	"strings"
	"testing"
	"time"

	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
)

// only hides every harness but those programs.
func (r room) only(programs ...string) (bin string) {
	bin = r.Dir + "/only"
	must.Pass(r.T, os.Mkdir(bin, 0o700))
	for _, program := range append(programs, "node") {
		must.Pass(r.T, os.Symlink(r.Command(r.Context(), program).Path, bin+"/"+program))
	}
	r.Env["PATH"] = bin + ":/usr/bin:/bin"
	return bin
}

func TestDoctorLive(t *testing.T) {
	r := newRoom(t, "claude-code", "codex", "pi", "opencode")
	bin := r.only("claude", "codex", "pi", "opencode")
	r.Model.Script(func(request model.Request) model.Reply {
		if !request.Side && request.Fresh().Has("count from 1") && !request.Has("That is enough") {
			time.Sleep(3 * time.Second)
		}
		return model.Reply{}
	})
	sound := r.World.Run("doctor", "--live")
	if sound.Code != 0 || !strings.Contains(sound.Stderr, "spends a few tokens") {
		t.Fatalf("it gave %s", sound)
	}
	for _, name := range []string{"claude-code", "codex", "pi", "opencode"} {
		r.shows(sound.Stdout, "ok     "+name+" start", "ok     "+name+" ask", name+" steer", "ok     "+name+" resume", "ok     "+name+" stop")
	}
	r.shows(sound.Stdout, "its model took a message in mid-turn")

	const secret = "not-a-real-key-0123456789"
	r.Env["OPENAI_API_KEY"] = secret
	for _, program := range []string{"claude", "codex", "pi", "opencode"} {
		must.Pass(t, os.Remove(bin+"/"+program))
	}
	r.write(bin+"/codex", "#!/bin/sh\n[ \"$1\" = --version ] && { echo 9.0.0; exit; }\necho \"refused $OPENAI_API_KEY\" >&2; exit 1\n")
	for check, broken := range map[string][]string{"FAULT  codex start": {"doctor", "--live"}, "FAULT  codex: 9.0.0": {"doctor"}} {
		got := r.World.Run(broken...)
		if got.Code != 5 || strings.Contains(got.Stdout+got.Stderr, secret) {
			t.Errorf("with a broken harness, %q gave %s", broken, got)
		}
		r.shows(got.Stdout, check, "refused [redacted]")
	}
	r.shows(r.must("status"), "Nothing is stuck")
	if left := r.must("who"); strings.Contains(left, "doctor") {
		t.Errorf("an agent is left:\n%s", left)
	}
}
