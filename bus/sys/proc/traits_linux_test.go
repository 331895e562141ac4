package proc

import (
	"io"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"supercode/bus/sys/home"
	"supercode/scripts/lab/must"
)

func output(t *testing.T, traits *home.Traits, argv ...string) string {
	p := must.Have(Launch(Command{Argv: argv, Env: map[string]string{"PATH": systemPath}, Traits: traits}))
	t.Cleanup(p.Stop)
	return strings.Join(strings.Fields(string(must.Have(io.ReadAll(p.Stdout())))), " ")
}

func TestNoSignalStaysIgnoredOrBlocked(t *testing.T) {
	ignored := []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGPIPE, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU, syscall.SIGCONT}
	for _, s := range ignored {
		signal.Ignore(s)
		defer signal.Reset(s)
	}
	runtime.LockOSThread() // and the thread ends with the test
	must.Pass(t, unix.PthreadSigmask(unix.SIG_BLOCK, &unix.Sigset_t{Val: [16]uint64{1<<(unix.SIGUSR1-1) | 1<<(unix.SIGALRM-1)}}, nil))
	if got, want := output(t, nil, "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"), "SigBlk: 0000000000000000 SigIgn: 0000000000000000"; got != want {
		t.Errorf("the child has %s", got)
	}
}

func TestAProcessOfNoAgentHasTheUsualTraits(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	if got := output(t, nil, "sh", "-c", "umask; ulimit -Sc; ulimit -Ss"); got != "0077 0 8192" {
		t.Errorf("the umask, core size and stack size are %s", got)
	}
}

func TestALimitThatCannotBeReachedIsApproachedAndNamed(t *testing.T) {
	// No system allows that many open files.
	traits := &home.Traits{Nice: niceness(), Limits: map[string]home.Limit{openFiles: {Soft: 1 << 40, Hard: unlimited}}}
	hard := output(t, traits, "sh", "-c", "ulimit -Hn")
	if soft := output(t, traits, "sh", "-c", "ulimit -Sn"); soft != hard {
		t.Errorf("the soft limit is %s of %s", soft, hard)
	}
	if short := Shortfalls(traits); len(short) != 1 || short[0] != "a limit on open files of "+hard {
		t.Errorf("the shortfalls are %q", short)
	}
	if short := Shortfalls(OwnTraits()); len(short) > 0 {
		t.Errorf("its own traits fall short by %q", short)
	}
}
