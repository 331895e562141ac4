package proc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"supercode/bus"
	"supercode/scripts/lab/must"
)

const systemPath = "/usr/bin:/bin"

// The test binary also plays the processes that the tests need, chosen by ROLE.
func TestMain(m *testing.M) {
	Guard()
	switch os.Getenv("ROLE") {
	case "daemon":
		playDaemon()
	case "harness":
		playHarness()
	case "ancestors":
		for a := range Ancestors() {
			fmt.Println(a.PID, a.Start, a.Name, a.Args()[0])
		}
	default:
		goleak.VerifyTestMain(m)
	}
	syscall.Exit(0)
}

func role(name string) Command {
	self, _ := os.Executable()
	return Command{Argv: []string{self}, Env: map[string]string{"ROLE": name, "PATH": systemPath}}
}

// playHarness prints the ids of itself, a child, a child in its own session and
// an orphan in its own session. It exits when its input ends.
func playHarness() {
	fmt.Println(os.Getpid())
	for i, script := range []string{"echo $$; exec sleep 600", "echo $$; exec sleep 600", "sleep 600 & echo $!"} {
		child := exec.Command("sh", "-c", script)
		child.Stdout, child.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: i > 0}
		if child.Start() != nil || i == 2 && child.Wait() != nil {
			syscall.Exit(1)
		}
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// playDaemon replaces its own file, as an upgrade does, and then launches the harness.
func playDaemon() {
	command := role("harness")
	self := command.Argv[0]
	command.Argv[0] = os.Args[1]
	if os.Remove(self) != nil || os.Symlink(os.Args[1], self) != nil {
		syscall.Exit(1)
	}
	p, err := Launch(command)
	if err != nil {
		fmt.Println(err)
		return
	}
	_, _ = io.Copy(os.Stdout, p.Stdout())
}

func shell(t *testing.T, script string) Child {
	p := must.Have(Launch(Command{Argv: []string{"sh", "-c", script}, Env: map[string]string{"PATH": systemPath}, Dir: t.TempDir()}))
	t.Cleanup(p.Stop)
	return p
}

func readProcesses(r io.Reader, count int) []bus.Process {
	var found []bus.Process
	for lines := bufio.NewReader(r); len(found) < count; {
		found = append(found, must.Have(Find(must.Have(strconv.Atoi(strings.TrimSpace(must.Have(lines.ReadString('\n'))))))))
	}
	return found
}

func awaitEnd(t *testing.T, processes ...bus.Process) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, p := range processes {
		if err := Wait(ctx, p); err != nil {
			t.Errorf("process %d: %v", p.PID, err)
		}
	}
}

func stranger(t *testing.T) (*exec.Cmd, bus.Process) {
	cmd := exec.Command("sleep", "600")
	cmd.Env = []string{}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return cmd, must.Have(Find(cmd.Process.Pid))
}

func TestTheWholeTreeEnds(t *testing.T) {
	_, bystander := stranger(t)
	for name, end := range map[string]func(Child){
		"stop":              Child.Stop,
		"the harness exits": func(p Child) { p.Stdin().Close() },
		"end the guardian":  func(p Child) { End(p.Guardian()) },
		"end the harness":   func(p Child) { End(p.ID()) },
	} {
		t.Run(name, func(t *testing.T) {
			p := must.Have(Launch(role("harness")))
			defer p.Stop()
			family := readProcesses(p.Stdout(), 4)
			if family[0] != p.ID() {
				t.Errorf("ID is %v, want %v", p.ID(), family[0])
			}
			end(p)
			<-p.Done()
			if i := slices.IndexFunc(append(family, p.Guardian()), Alive); i >= 0 {
				t.Errorf("process %d of the tree outlived Done", i)
			}
			must.Have(io.ReadAll(p.Stdout()))
		})
	}
	if !Alive(bystander) {
		t.Error("a process outside the tree was ended")
	}
}

func TestTheTreeEndsWhenAnUpgradedDaemonIsKilled(t *testing.T) {
	self, copied := must.Have(os.Executable()), filepath.Join(t.TempDir(), "daemon")
	if err := os.WriteFile(copied, must.Have(os.ReadFile(self)), 0o700); err != nil {
		t.Fatal(err)
	}
	daemon := exec.Command(copied, self)
	daemon.Env = []string{"ROLE=daemon"}
	output := must.Have(daemon.StdoutPipe())
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	family := readProcesses(output, 4)
	_, _ = daemon.Process.Kill(), daemon.Wait()
	awaitEnd(t, family...)
}

func TestAHarnessDoesNotOutliveItsGuardian(t *testing.T) {
	p := shell(t, "sleep 600 & echo $!; wait")
	child := readProcesses(p.Stdout(), 1)[0]
	if err := syscall.Kill(p.Guardian().PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	<-p.Done()
	if Alive(p.ID()) || Alive(child) || !strings.Contains(fmt.Sprint(p.Err()), "lost its guardian") {
		t.Errorf("alive: %v, %v; error: %v", Alive(p.ID()), Alive(child), p.Err())
	}
}

func TestStopIsPoliteAndThenFirm(t *testing.T) {
	p := shell(t, `trap 'echo flushed' TERM; echo $$; while :; do sleep 600 & wait; done`)
	readProcesses(p.Stdout(), 1)
	p.Stop()
	if rest := string(must.Have(io.ReadAll(p.Stdout()))); rest != "flushed\n" || !strings.Contains(fmt.Sprint(p.Err()), "killed") {
		t.Errorf("output %q, error %v", rest, p.Err())
	}
}

func TestErrHasTheStatusAndTheEndOfStderr(t *testing.T) {
	p := shell(t, "head -c 300000 /dev/zero | tr '\\0' x >&2; echo the cause >&2; exit 7")
	<-p.Done()
	if text := fmt.Sprint(p.Err()); !strings.Contains(text, "exit status 7") || !strings.HasSuffix(text, "the cause") || len(text) > 2*stderrKept {
		t.Errorf("error: %s", text)
	}
}

func TestTheCommandArrivesExactly(t *testing.T) {
	p := must.Have(Launch(Command{Argv: []string{"env"}, Env: map[string]string{"PATH": systemPath, "LATIN1": "caf\xe9"}}))
	<-p.Done()
	if got, want := string(must.Have(io.ReadAll(p.Stdout()))), "LATIN1=caf\xe9\nPATH="+systemPath+"\n"; got != want || p.Err() != nil {
		t.Errorf("environment %q, want %q; error %v", got, want, p.Err())
	}
}

func TestLaunchNamesTheCause(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "script"), []byte("#!/no/such/shell\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for want, command := range map[string]Command{
		"sh is not installed in the agent's PATH": {Argv: []string{"sh"}, Env: map[string]string{"PATH": dir}},
		"script is not installed":                 {Argv: []string{"script"}, Env: map[string]string{"PATH": "."}, Dir: dir},
		"missing is gone":                         {Argv: []string{"/bin/sh"}, Dir: filepath.Join(dir, "missing")},
		"interpreter":                             {Argv: []string{"./script"}, Dir: dir},
	} {
		if _, err := Launch(command); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("error %q, want %q", err, want)
		}
	}
}

func TestAliveAndWait(t *testing.T) {
	cmd, p := stranger(t)
	earlier := bus.Process{PID: p.PID, Start: p.Start - 1}
	if !Alive(p) || Alive(earlier) || Alive(bus.Process{}) {
		t.Errorf("alive: the process %v, an earlier one with its id %v, none %v", Alive(p), Alive(earlier), Alive(bus.Process{}))
	}
	awaitEnd(t, earlier)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Wait(ctx, p); !errors.Is(err, context.Canceled) {
		t.Errorf("Wait for a running process gave %v", err)
	}
	_ = cmd.Process.Kill()
	awaitEnd(t, p)
	if _, err := Find(p.PID); Alive(p) || !errors.Is(err, ErrGone) {
		t.Errorf("a zombie is alive; Find gave %v", err)
	}
}

func TestEndSparesAnHeirToTheID(t *testing.T) {
	p := shell(t, "exec sleep 600")
	End(bus.Process{PID: p.ID().PID, Start: p.ID().Start - 1})
	if !Alive(p.ID()) {
		t.Error("it was ended")
	}
}

func TestAncestorsAreNearestFirst(t *testing.T) {
	p := must.Have(Launch(role("ancestors")))
	defer p.Stop()
	lines := strings.Split(string(must.Have(io.ReadAll(p.Stdout()))), "\n")
	self := must.Have(Find(os.Getpid()))
	if len(lines) < 2 || !strings.HasPrefix(lines[0], fmt.Sprint(p.Guardian().PID, p.Guardian().Start)) ||
		!strings.HasSuffix(lines[0], GuardianName) || lines[1] != fmt.Sprint(self.PID, self.Start, " proc.test ", os.Args[0]) {
		t.Errorf("ancestors: %q", lines)
	}
}
