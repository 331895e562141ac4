package proc

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
)

// The names under which this program is run again. Linux shows 15 bytes of each.
const (
	// GuardianName is a guardian's whole command line.
	GuardianName = "supercode-guard"
	// KeeperName begins the command line of a process that is a Keeper. Its home follows.
	KeeperName = "supercode-keep"
	// LauncherName is the whole command line of a Keeper's child, until it has become the program that was ordered.
	LauncherName = "supercode-exec"
)

// A guardian's descriptors, after the three that it hands to its child.
const (
	ordersFD  = 3 // one order; its end means stop
	reportsFD = 4 // one started, then one ended
)

// order is the process to start. Its strings are bytes, which need not be UTF-8.
type order struct {
	Path, Dir []byte
	Argv, Env [][]byte
	Traits    home.Traits
}

type started struct {
	Process, Guardian bus.Process
	Errno             syscall.Errno // why the program did not start
	Error             string        // why the guardian could not try
}

type ended struct {
	Status syscall.WaitStatus
}

// failed gives the report of a start that ended with err.
func failed(err error) (report started) {
	if !errors.As(err, &report.Errno) {
		report.Error = err.Error()
	}
	return report
}

// err says why the program did not start.
func (s started) err() error {
	switch {
	case s.Errno == syscall.ENOENT:
		return errors.New("the interpreter that it names is missing; reinstall it")
	case s.Errno != 0:
		return s.Errno
	case s.Error != "":
		return errors.New(s.Error)
	}
	return nil
}

// Guard returns at once unless this package started this process, as a guardian or a
// launcher; then it never returns. A program that launches anything must call it first.
func Guard() {
	switch os.Args[0] {
	case GuardianName:
		guard()
	case LauncherName:
		becomeOrdered()
	default:
		return
	}
	syscall.Exit(0) // os.Exit would linger under the race detector
}

func guard() {
	syscall.CloseOnExec(ordersFD)
	syscall.CloseOnExec(reportsFD)
	orders := os.NewFile(ordersFD, "orders")
	// A report fails only if the launcher has died, which the end of the orders tells as well.
	reports := json.NewEncoder(os.NewFile(reportsFD, "reports"))
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()

	family, report, err := obey(orders)
	if err != nil {
		_ = reports.Encode(failed(err))
		return
	}
	_ = reports.Encode(report)
	stopping, ordersEnded := context.WithCancel(stopping)
	go func() {
		defer ordersEnded()
		_, _ = io.Copy(io.Discard, orders)
	}()
	if end, known := supervise(stopping, family, report.Process.PID); known {
		_ = reports.Encode(end)
	}
}

// supervise waits until the child pid or ctx ends, and then ends the whole family.
// How the child ended is not known if SIGKILL did not end it.
func supervise(ctx context.Context, family *tree, pid int) (end ended, known bool) {
	exit, childless := make(chan ended, 1), make(chan struct{})
	go func() {
		defer close(childless)
		reap(pid, exit)
	}()
	select {
	case <-ctx.Done():
	case end = <-exit:
		exit <- end
	}
	family.end()
	// A scan can miss a process that forks and exits under it. Having no child is the proof.
	for deadline, done := time.Now().Add(patience), false; !done && time.Now().Before(deadline); {
		select {
		case <-childless:
			done = true
		case <-time.After(grace / 20):
			family.kill(deadline)
		}
	}
	select {
	case end = <-exit:
		return end, true
	default:
		return end, false
	}
}

// obey reads the order and starts its process.
func obey(orders io.Reader) (*tree, started, error) {
	var o order
	if err := json.NewDecoder(orders).Decode(&o); err != nil {
		return nil, started{}, err
	}
	self, err := Find(os.Getpid())
	if err != nil {
		return nil, started{}, err
	}
	family := newTree(self)
	if err := errors.Join(adopt(family), wearMark(self)); err != nil {
		return nil, started{}, err
	}
	if err := assume(o.Traits); err != nil {
		return nil, started{}, errors.New(err.Error()) // as an Errno it would pass for the program's own
	}
	pid, err := syscall.ForkExec(string(o.Path), convert[string](o.Argv), &syscall.ProcAttr{
		Dir:   string(o.Dir),
		Env:   convert[string](o.Env),
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setpgid: true}, // so that its "kill 0" spares the guardian
	})
	if err != nil {
		return nil, started{}, err
	}
	child, _ := stat(pid) // it is not reaped yet, so it is there even if it has exited
	return family, started{Process: bus.Process{PID: pid, Start: child.Start}, Guardian: self}, nil
}

// reap collects children, adopted ones too, until there are none, and reports the end of pid.
func reap(pid int, exit chan<- ended) {
	for {
		var status syscall.WaitStatus
		reaped, err := syscall.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
		if err == nil && reaped == pid {
			exit <- ended{status}
			pid = 0
		}
	}
}

func convert[To, From string | []byte](from []From) []To {
	to := make([]To, len(from))
	for i, s := range from {
		to[i] = To(s)
	}
	return to
}

// Guarded reports whether this process runs under a guardian or a keeper, which ends it and whatever it starts.
func Guarded() bool {
	for ancestor := range Ancestors() {
		if args := ancestor.Args(); len(args) > 0 && (args[0] == GuardianName || args[0] == KeeperName) {
			return true
		}
	}
	return false
}
