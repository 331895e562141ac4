package hosting

import (
	"os"
	"strings"
	"testing"

	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// TestAnAgentTakesAfterTheShellThatMadeIt, and not after the one that started the daemon.
func TestAnAgentTakesAfterTheShellThatMadeIt(t *testing.T) {
	t.Parallel()
	s := newStage(t, "codex")
	shell := func(script string) world.Result {
		return s.Background(s.Command(t.Context(), "sh", "-c", `PATH=$0:$PATH; `+script, must.Have(world.Binaries()))).Wait()
	}
	const (
		maker = "umask 027; ulimit -n 900; ulimit -Sn 700; ulimit -t 5000; nice -n 2 "
		probe = "(umask; ulimit -Hn; ulimit -St; ulimit -Ht; ulimit -Sf; nice; pwd) >"
	)
	// With that limit on the size of a file, the daemon could not write its log.
	must.Pass(t, shell("cd /; umask 0; ulimit -Sn 200; ulimit -Sf 1; supercode who").Err())
	must.Pass(t, shell(maker+"supercode agent create worker --harness codex; "+maker+"sh -c '"+probe+"wanted'").Err())
	s.Must(t, "message", "ask", "worker", s.Model.Cue(model.Reply{Shell: probe + "made"}))

	got, want := must.Have(os.ReadFile(s.Workspace+"/made")), must.Have(os.ReadFile(s.Workspace+"/wanted"))
	if string(got) != string(want) || !strings.HasPrefix(string(got), "0027\n900\n5000\n") {
		t.Errorf("its tool ran with\n%swant\n%s", got, want)
	}
	// Node raises this limit for itself, as Go does, so no tool can show it.
	must.Pass(t, shell(`grep -q '"soft": 700,' "$SUPERCODE_HOME"/environments/*`).Err())
	if mode := must.Have(os.Stat(s.Workspace + "/made")).Mode(); mode != 0o640 {
		t.Errorf("its file has mode %v", mode)
	}
	if open := shell(`find "$SUPERCODE_HOME" -path '*/agents/*' -prune -o ! -type l -perm -040 -print`); open.Stdout != "" || open.Code != 0 {
		t.Errorf("others may read some of the home: %s", open)
	}

	// A hard limit cannot be undone, so it is reported.
	must.Pass(t, shell("ulimit -n 300; supercode daemon restart --force").Err())
	if doctor := s.Run("doctor"); !strings.Contains(doctor.Stdout, "warn   runtime door: worker runs with a limit on open files of 300") {
		t.Errorf("%s", doctor)
	}
}
