package proc

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"slices"

	"supercode/bus"
	"supercode/bus/sys/home"
)

// GuardianName is a guardian's whole command line.
const GuardianName = "supercode-guard"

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

// Guard returns at once unless Launch started this process as a guardian; then
// it never returns. Call it first in main, and in TestMain.
func Guard() {
	if len(os.Args) == 1 && os.Args[0] == GuardianName {
		guard()
		syscall.Exit(0) // os.Exit would linger under the race detector
	}
}

func guard() {
	syscall.CloseOnExec(ordersFD)
	syscall.CloseOnExec(reportsFD)
	orders := os.NewFile(ordersFD, "orders")
	// A report fails only if the launcher has died, which the end of the orders tells as well.
	reports := json.NewEncoder(os.NewFile(reportsFD, "reports"))
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	family, report, err := obey(orders)
	if err != nil && !errors.As(err, &report.Errno) {
		report.Error = err.Error()
	}
	_ = reports.Encode(report)
	if err != nil {
		return
	}

	exit, childless := make(chan ended, 1), make(chan struct{})
	go func() {
		defer close(childless)
		reap(report.Process.PID, exit)
	}()
	go func() {
		_, _ = io.Copy(io.Discard, orders)
		stop <- syscall.SIGTERM
	}()
	select {
	case <-stop:
	case result := <-exit:
		exit <- result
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
	case result := <-exit:
		_ = reports.Encode(result)
	default:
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
	if err := adopt(family); err != nil {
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

// Guarded reports whether this process runs under a guardian, and so ends with the daemon that started that.
func Guarded() bool {
	for ancestor := range Ancestors() {
		if slices.Equal(ancestor.Args(), []string{GuardianName}) {
			return true
		}
	}
	return false
}
