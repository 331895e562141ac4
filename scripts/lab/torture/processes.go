//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"supercode/bus"
	"supercode/bus/sys/proc"
)

// The names of the product's processes in the process table.
const (
	daemonName   = "supercoded"
	keeperName   = proc.KeeperName
	guardianName = proc.GuardianName
)

// process is a descendant of this program. Nothing else is ever signalled.
type process struct {
	bus.Process
	name   string
	parent *process // nil only for this program
}

func (p process) String() string {
	return fmt.Sprintf("%s (pid %d, %.80q)", p.name, p.PID, p.commandLine())
}

func (p process) commandLine() string {
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.PID)) // it may have ended
	return strings.ReplaceAll(string(command), "\x00", " ")
}

func (p process) is(other process) bool { return p.Process == other.Process }

// root gives the child of this program that p is, or is under.
func (p process) root() process {
	for p.parent.parent != nil {
		p = *p.parent
	}
	return p
}

// adoptOrphans keeps whatever the run starts among our descendants, so that nothing left over can hide.
func adoptOrphans() error {
	if _, err := os.Stat(fmt.Sprintf("/proc/self/task/%d/children", os.Getpid())); err != nil {
		return fmt.Errorf("this kernel does not list a process's children: %w", err)
	}
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

func descendants() []process { return below(process{Process: bus.Process{PID: os.Getpid()}}) }

func below(parent process) (found []process) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent.PID))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a thread may have ended meanwhile
		for field := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(field)
			running, err := proc.Find(pid)
			if err != nil {
				reapOrphan(pid)
				continue
			}
			name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
			child := process{running, strings.TrimSpace(string(name)), &parent}
			found = append(append(found, child), below(child)...)
		}
	}
	return found
}

// reapOrphan leaves alone the commands that os/exec waits for, which are in our own session.
func reapOrphan(pid int) {
	ours, _ := unix.Getsid(0)
	if session, err := unix.Getsid(pid); err == nil && session != ours {
		_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
	}
}

// kill reports whether p was there to be killed.
func (p process) kill() bool {
	// The handle pins the process, so its id cannot change hands after the check.
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return false
	}
	defer func() { _ = handle.Release() }()
	return proc.Alive(p.Process) && handle.Signal(syscall.SIGKILL) == nil
}

// isDaemon tells a daemon from its copy that is about to become a guardian, a keeper or a harness.
func (p process) isDaemon() bool {
	return p.name == daemonName && !slices.Contains([]string{daemonName, keeperName, guardianName}, p.parent.name)
}

func (p process) isKeeper() bool { return p.name == keeperName && p.parent.name != keeperName }

func (p process) isHarness() bool { return p.parent.name == keeperName }

func (p process) isRelay() bool {
	return p.parent.name == guardianName && strings.Contains(p.commandLine(), "/relay.json")
}

// staysAtRest is true of the daemon, and of its own relays and their guardians, which it keeps for later mail.
func (p process) staysAtRest() bool {
	if p.isRelay() {
		p = *p.parent
	}
	return p.isDaemon() || p.parent.name == daemonName && slices.ContainsFunc(below(p), process.isRelay)
}
