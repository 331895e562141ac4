package setup

import (
	"os"
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// only hides every harness but that program.
func (r room) only(program string) (path string) {
	bin := r.Dir + "/only"
	must.Pass(r.T, os.Mkdir(bin, 0o700))
	for _, name := range []string{program, "node"} {
		must.Pass(r.T, os.Symlink(r.Command(r.Context(), name).Path, bin+"/"+name))
	}
	r.Env["PATH"] = bin + ":/usr/bin:/bin"
	return bin + "/" + program
}

func (r room) isTidy() {
	r.Helper()
	r.shows(r.must("status"), "Nothing is stuck")
	if left := r.must("who"); strings.Contains(left, "doctor") {
		r.Errorf("an agent is left:\n%s", left)
	}
}

func TestDoctorLive(t *testing.T) {
	t.Parallel()
	for name, program := range map[string]string{"claude-code": "claude", "codex": "codex", "pi": "pi", "opencode": "opencode"} {
		t.Run(name, func(t *testing.T) {
			r := newRoom(t, name)
			r.only(program)
			r.Model.Script(func(request model.Request) model.Reply {
				// The turn lasts until the message that is to steer it has been handed over.
				if !request.Side && request.Fresh().Has("count from 1") && !request.Has("That is enough") {
					_, _ = world.Until(world.Context(t), r.World, bus.ListProblems, bus.None{}, func(waiting []bus.Problem) bool {
						return slices.ContainsFunc(waiting, func(p bus.Problem) bool {
							report, err := world.JSON[bus.Report](r.World, "message", "show", p.ID)
							return err == nil && report.State == bus.Handed && strings.HasPrefix(report.Body, "That is enough")
						})
					}) // if it never is, the report says so
				}
				return model.Reply{}
			})
			got := r.World.Run("doctor", "--live")
			if got.Code != 0 || !strings.Contains(got.Stderr, "spends a few tokens") {
				t.Fatalf("it gave %s", got)
			}
			for _, step := range []string{"start", "ask", "steer", "resume", "stop"} {
				r.shows(got.Stdout, "ok     "+name+" "+step)
			}
			r.isTidy()
		})
	}
}

func TestDoctorFindsAHarnessThatCannotStart(t *testing.T) {
	r := newRoom(t, "codex")
	const secret = "not-a-real-key-0123456789"
	r.Env["OPENAI_API_KEY"] = secret
	codex := r.only("codex")
	must.Pass(t, os.Remove(codex))
	r.write(codex, "#!/bin/sh\n[ \"$1\" = --version ] && { echo 9.0.0; exit; }\necho \"refused $OPENAI_API_KEY\" >&2; exit 1\n")
	for check, args := range map[string][]string{"FAULT  codex start": {"doctor", "--live"}, "FAULT  codex: 9.0.0": {"doctor"}} {
		got := r.World.Run(args...)
		if got.Code != 5 || strings.Contains(got.Stdout+got.Stderr, secret) {
			t.Errorf("%q gave %s", args, got)
		}
		r.shows(got.Stdout, check, "refused [redacted]")
	}
	r.isTidy()
}
