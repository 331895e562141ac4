package proc

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"supercode/bus/sys/home"
)

const (
	privateUmask = 0o077
	unlimited    = unix.RLIM_INFINITY
	openFiles    = "open files"
)

// resource is a kind of resource limit. usual is the soft limit of a process for which none was saved.
type resource struct {
	name  string
	id    int
	usual uint64
}

// resources leaves out RLIMIT_LOCKS, which holds a guardian's mark.
func resources() []resource {
	return append([]resource{
		{"cpu time", unix.RLIMIT_CPU, unlimited},
		{"file size", unix.RLIMIT_FSIZE, unlimited},
		{"data size", unix.RLIMIT_DATA, unlimited},
		{"address space", unix.RLIMIT_AS, unlimited},
		{"processes", unix.RLIMIT_NPROC, unlimited},
		{"locked memory", unix.RLIMIT_MEMLOCK, unlimited},
		{"stack size", unix.RLIMIT_STACK, 8 << 20},
		{"core size", unix.RLIMIT_CORE, 0},
		{openFiles, unix.RLIMIT_NOFILE, 4096},
	}, systemResources()...)
}

func (r resource) own() home.Limit {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(r.id, &limit) // it fails only on an unknown resource
	return home.Limit{Soft: limit.Cur, Hard: limit.Max}
}

// set comes as near to want as it can without raising the hard limit.
func (r resource) set(want home.Limit) error {
	hard := min(want.Hard, r.own().Hard)
	if err := syscall.Setrlimit(r.id, &syscall.Rlimit{Cur: min(want.Soft, hard), Max: hard}); err != nil {
		return fmt.Errorf("its limit on %s cannot be set: %w", r.name, err)
	}
	return nil
}

// OwnTraits gives the traits that this process was started with.
func OwnTraits() *home.Traits {
	traits := &home.Traits{Umask: syscall.Umask(privateUmask), Nice: niceness(), Limits: map[string]home.Limit{}}
	syscall.Umask(traits.Umask)
	for _, r := range resources() {
		traits.Limits[r.name] = r.own()
	}
	// Go raises this one as it starts, and shows the first value only to a child.
	child := exec.Command("/bin/sh", "-c", "ulimit -Sn")
	child.Env = []string{}
	text, _ := child.Output()
	if soft, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
		traits.Limits[openFiles] = home.Limit{Soft: soft, Hard: traits.Limits[openFiles].Hard}
	}
	return traits
}

// usualTraits are those of a process that works for the daemon, and for no agent.
func usualTraits() *home.Traits {
	traits := &home.Traits{Umask: privateUmask, Limits: map[string]home.Limit{}}
	for _, r := range resources() {
		traits.Limits[r.name] = home.Limit{Soft: r.usual, Hard: unlimited}
	}
	return traits
}

// Shed frees the daemon from the umask and the soft limits of the shell that started it.
func Shed() {
	syscall.Umask(privateUmask)
	for _, r := range resources() {
		if r.usual == unlimited {
			_ = r.set(home.Limit{Soft: unlimited, Hard: unlimited}) // a soft limit may always rise to the hard one
		}
	}
}

// Shortfalls says in which ways this process's children must make do with less than traits.
// Only a privileged process can undo a hard limit or a niceness.
func Shortfalls(traits *home.Traits) (short []string) {
	if traits == nil {
		return nil
	}
	if own := niceness(); own > max(traits.Nice, 0) {
		short = append(short, fmt.Sprintf("a niceness of %d", own))
	}
	for _, r := range resources() {
		if hard := r.own().Hard; hard < traits.Limits[r.name].Soft {
			short = append(short, fmt.Sprintf("a limit on %s of %d", r.name, hard))
		}
	}
	return short
}

// assume gives traits to the children of the calling goroutine, and has them start with no signal ignored or blocked.
func assume(traits home.Traits) error {
	// Linux keeps the niceness and the signal mask by thread.
	runtime.LockOSThread()
	// A signal with a handler is reset in a child. Go handles all the others, even if they were ignored.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU, syscall.SIGCONT)
	unblockSignals()
	syscall.Umask(traits.Umask)
	if traits.Nice > niceness() {
		if err := syscall.Setpriority(syscall.PRIO_PROCESS, 0, traits.Nice); err != nil {
			return fmt.Errorf("its niceness cannot be set: %w", err)
		}
	}
	for _, r := range resources() {
		if limit, saved := traits.Limits[r.name]; saved {
			// A limit that will not rise, as macOS's on the stack may not, is no reason to run nothing.
			if err := r.set(limit); err != nil && limit.Soft < r.own().Soft {
				return err
			}
		}
	}
	return nil
}
