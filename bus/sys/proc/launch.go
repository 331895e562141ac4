package proc

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"supercode/bus"
	"supercode/bus/sys/home"
)

// stderrKept is how much of the end of a process's stderr its error holds.
const stderrKept = 2 << 10

// Launch is a Launcher. The calling program must call Guard.
func Launch(command Command) (Child, error) {
	o, err := prepare(command)
	if err != nil {
		return nil, err
	}
	p := &process{name: filepath.Base(command.Argv[0]), done: make(chan struct{})}
	// A signal to the launcher's process group must leave the guardian to clean up.
	if err := p.startHelper(GuardianName, &syscall.SysProcAttr{Setsid: true}); err != nil {
		return nil, fmt.Errorf("start a guardian for %s: %w", p.name, err)
	}
	p.stop = func() { p.orders.Close() }
	reports := json.NewDecoder(p.reports)
	if err = json.NewEncoder(p.orders).Encode(o); err == nil {
		err = reports.Decode(&p.started)
	}
	go p.wait(reports)
	if err != nil {
		err = fmt.Errorf("its guardian did not answer: %w", err)
	} else if err = p.started.err(); err == nil {
		return p, nil
	}
	p.Stop()
	p.stdout.Close()
	return nil, fmt.Errorf("cannot run %s: %w", o.Path, err)
}

// Self gives a path that runs this program again. On Linux that is the very same
// program, whatever has become of its file. Elsewhere it is the installed one.
func Self() (string, error) {
	self, err := executable()
	if _, gone := os.Stat(self); err == nil && gone == nil {
		return self, nil
	}
	dir, err := home.Find()
	return dir.Program(home.DaemonProgram), err
}

func prepare(command Command) (order, error) {
	if len(command.Argv) == 0 {
		return order{}, errors.New("there is no command to run")
	}
	dir, err := filepath.Abs(command.Dir)
	if err != nil {
		return order{}, err
	}
	switch info, err := os.Stat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return order{}, fmt.Errorf("the directory %s is gone; restore it", dir)
	case err != nil:
		return order{}, err
	case !info.IsDir():
		return order{}, fmt.Errorf("%s is not a directory", dir)
	}
	path, err := Installed(command.Argv[0], command.Env["PATH"], dir)
	o := order{Path: []byte(path), Dir: []byte(dir), Argv: convert[[]byte](command.Argv), Traits: *cmp.Or(command.Traits, usualTraits())}
	for _, name := range slices.Sorted(maps.Keys(command.Env)) {
		o.Env = append(o.Env, []byte(name+"="+command.Env[name]))
	}
	return o, err
}

type process struct {
	name    string
	helper  *exec.Cmd // its guardian, or the launcher that became it
	started started
	stop    func()

	stdin, stdout, orders, reports *os.File

	stderr tail
	done   chan struct{}
	err    error
}

// startHelper runs this program again under that name, with the process's pipes.
func (p *process) startHelper(name string, attributes *syscall.SysProcAttr) error {
	self, err := Self()
	if err != nil {
		return err
	}
	var ours, theirs []*os.File
	pipe := func(weWrite bool) *os.File {
		near, far, pipeErr := os.Pipe()
		err = errors.Join(err, pipeErr)
		if weWrite {
			near, far = far, near
		}
		ours, theirs = append(ours, near), append(theirs, far)
		return near
	}
	p.stdin, p.stdout, p.orders, p.reports = pipe(true), pipe(false), pipe(true), pipe(false)
	if err == nil {
		p.helper = &exec.Cmd{
			Path: self, Args: []string{name}, Dir: "/", Env: []string{"GOMAXPROCS=1"},
			Stdin: theirs[0], Stdout: theirs[1], Stderr: &p.stderr, ExtraFiles: theirs[2:],
			SysProcAttr: attributes, WaitDelay: grace,
		}
		err = p.helper.Start()
	}
	closeAll(theirs...)
	if err != nil {
		closeAll(ours...)
	}
	return err
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (p *process) wait(reports *json.Decoder) {
	var end ended
	lost := reports.Decode(&end) != nil
	if lost {
		End(p.started.Guardian)
		End(p.started.Process)
	}
	p.finish(end, lost)
}

// finish is called once the tree has ended.
func (p *process) finish(end ended, lost bool) {
	defer close(p.done)
	_ = p.helper.Wait() // end says more than its status
	closeAll(p.stdin, p.orders, p.reports)
	switch {
	case lost:
		p.err = fmt.Errorf("%s lost its guardian (%s)%s", p.name, p.helper.ProcessState, p.stderr.suffix())
	case end.Status.Signaled():
		p.err = fmt.Errorf("%s ended with signal: %s%s", p.name, end.Status.Signal(), p.stderr.suffix())
	case end.Status.ExitStatus() != 0:
		p.err = fmt.Errorf("%s ended with exit status %d%s", p.name, end.Status.ExitStatus(), p.stderr.suffix())
	}
}

func (p *process) ID() bus.Process       { return p.started.Process }
func (p *process) Guardian() bus.Process { return p.started.Guardian }
func (p *process) Stdin() io.WriteCloser { return p.stdin }
func (p *process) Stdout() io.Reader     { return closingReader{p.stdout} }
func (p *process) Done() <-chan struct{} { return p.done }

func (p *process) Err() error {
	select {
	case <-p.done:
		return p.err
	default:
		return nil
	}
}

func (p *process) Stop() {
	p.stop()
	<-p.done
}

// closingReader closes its file at the end, which may be read long after the process is done.
type closingReader struct{ file *os.File }

func (r closingReader) Read(buffer []byte) (int, error) {
	n, err := r.file.Read(buffer)
	if errors.Is(err, io.EOF) || errors.Is(err, os.ErrClosed) {
		r.file.Close()
		return n, io.EOF
	}
	return n, err
}

// tail keeps the last bytes written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = slices.Delete(*t, 0, max(0, len(*t)-stderrKept))
	return len(data), nil
}

func (t *tail) suffix() string {
	// Some programs colour their errors even in a pipe.
	styles := regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]`)
	text := strings.TrimSpace(styles.ReplaceAllString(strings.ToValidUTF8(string(*t), ""), ""))
	if text == "" {
		return ""
	}
	return ": " + text
}
