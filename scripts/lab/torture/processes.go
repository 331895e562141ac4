//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"supercode/bus"
	"supercode/bus/sys/proc"
)

// The names of the product's processes in the process table.
const (
	daemonName = "supercoded"
	keeperName = proc.KeeperName
)

// process is a descendant of this program. Nothing else is ever signalled.
type process struct {
	bus.Process
	name, parentName string
}

func (p process) String() string {
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.PID))
	return fmt.Sprintf("%s (pid %d, %.80q)", p.name, p.PID, strings.ReplaceAll(string(command), "\x00", " "))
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
			child := process{running, strings.TrimSpace(string(name)), parent.name}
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
	return p.name == daemonName && p.parentName != daemonName && p.parentName != keeperName
}

func (p process) isHarness() bool { return p.parentName == keeperName }
