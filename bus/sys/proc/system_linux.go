package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"supercode/bus"
)

// A mark is the soft RLIMIT_LOCKS of a guardian and of everything under it. The
// kernel hands that limit down but does not enforce it. Start times count from
// boot, so its top byte is what tells a survivor from a stranger that has the same
// id and start time after a reboot. The rest names the guardian, whose orphans
// can be found by it after it was killed itself.
const (
	markByte  = 0x5c
	markShift = 56
	pidBits   = 22
)

func markOf(guardian bus.Process) uint64 {
	return markByte<<markShift | (guardian.Start<<pidBits|uint64(guardian.PID))&(1<<markShift-1)
}

func readMark(pid int) uint64 {
	var limit unix.Rlimit
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) // it fails on another user's process, which is unmarked
	return limit.Cur
}

// executable names this program even after its file was replaced or removed.
func executable() (string, error) { return "/proc/self/exe", nil }

// Rename sets the name by which ps, pkill and killall know this process.
func Rename(name string) { _ = os.WriteFile("/proc/self/comm", []byte(name), 0) }

// adopt makes this process the parent of every orphan below it.
func adopt(*tree) error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// launched reports whether p may be a process that Launch started.
func launched(p bus.Process) bool { return readMark(p.PID)>>markShift == markByte }

// wards gives the processes that were started under a guardian, wherever they are now.
func wards(guardian bus.Process) (found []bus.Process) {
	for _, s := range table() {
		if readMark(s.PID) == markOf(guardian) {
			found = append(found, s.Process)
		}
	}
	return found
}

// stat avoids os.File, whose set-up would double its cost in every CLI call.
func stat(pid int) (status, error) {
	var line [1024]byte
	n := 0
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/stat", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		n, err = unix.Read(fd, line[:])
		unix.Close(fd)
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) {
		return status{}, ErrGone
	}
	if err != nil {
		return status{}, err
	}
	s, err := parseStat(line[:n])
	s.PID = pid
	return s, err
}

// parseStat reads /proc/PID/stat. The name in it may hold spaces and parentheses.
func parseStat(line []byte) (status, error) {
	const state, parent, session, threads, start = 0, 1, 3, 17, 19
	left, right := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')')
	fields := strings.Fields(string(line[right+1:]))
	if left < 0 || right < left || len(fields) <= start {
		return status{}, fmt.Errorf("unexpected process status %q", line)
	}
	s := status{name: string(line[left+1 : right])}
	// A process whose first thread has ended shows as a zombie while the others run.
	s.zombie = fields[state] == "X" || fields[state] == "Z" && (fields[threads] == "1" || fields[threads] == "0")
	var errs [3]error
	s.parent, errs[0] = strconv.Atoi(fields[parent])
	s.session, errs[1] = strconv.Atoi(fields[session])
	s.Start, errs[2] = strconv.ParseUint(fields[start], 10, 64)
	return s, errors.Join(errs[:]...)
}

func table() []status {
	entries, _ := os.ReadDir("/proc")
	var rows []status
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if s, err := stat(pid); err == nil {
				rows = append(rows, s)
			}
		}
	}
	return rows
}

func arguments(pid int) []string { return readStrings(pid, "cmdline") }

func environment(pid int) []string { return readStrings(pid, "environ") }

func readStrings(pid int, file string) []string {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + file)
	if len(text) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
}

// exitFile gives a file that becomes readable when the process ends.
func exitFile(pid int) (*os.File, error) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil, err
	}
	// The flag makes the runtime's poller wait on the file, with no thread.
	if err := unix.SetNonblock(fd, true); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "pidfd"), nil
}

// awaitExit waits for an exitFile in Go's poller.
func awaitExit(ctx context.Context, exit *os.File) error {
	raw, err := exit.SyscallConn()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = exit.SetReadDeadline(time.Now()) })()
	err = raw.Read(exited)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return ctx.Err()
	}
	return err
}

// exited reports whether the process that an exitFile watches has ended.
func exited(fd uintptr) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		if !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}
