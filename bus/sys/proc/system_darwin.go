package proc

import (
	"encoding/binary"
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"supercode/bus"
)

// executable gives this program's path. If its file was replaced, the new program is the guardian.
func executable() (string, error) { return os.Executable() }

// Rename does nothing, as macOS names a process after its file.
func Rename(string) {}

// adopt keeps t up to date for the rest of this process's life. macOS gives
// orphans to launchd, so each descendant is noted when its parent forks.
func adopt(t *tree) error {
	queue, err := unix.Kqueue()
	if err != nil {
		return err
	}
	unix.CloseOnExec(queue)
	const changes = unix.NOTE_FORK | unix.NOTE_EXEC
	if err := subscribe(queue, os.Getpid(), changes); err != nil {
		return err
	}
	go func() {
		var watched map[bus.Process]bool
		events := make([]unix.Kevent_t, 64)
		for {
			// A new member may have forked before it was watched, so look until none is new.
			for grown := true; grown; {
				grown = false
				members := map[bus.Process]bool{}
				for _, p := range t.members() {
					members[p] = true
					if !watched[p] && subscribe(queue, p.PID, changes) == nil {
						grown = true
					}
				}
				watched = members
			}
			if _, err := unix.Kevent(queue, nil, events, nil); err != nil && !errors.Is(err, unix.EINTR) {
				return
			}
		}
	}()
	return nil
}

func subscribe(queue, pid int, notes uint32) error {
	change := unix.Kevent_t{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD | unix.EV_CLEAR, Fflags: notes}
	_, err := unix.Kevent(queue, []unix.Kevent_t{change}, nil, nil)
	return err
}

// launched reports whether p may be a process that Launch started. Start times
// are wall-clock times here, so no record matches a process of a later boot.
func launched(bus.Process) bool { return true }

// wards gives nothing, as no sign of its guardian stays on a process here.
func wards(bus.Process) []bus.Process { return nil }

func stat(pid int) (status, error) {
	if pid <= 0 {
		return status{}, ErrGone
	}
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return status{}, err
	}
	if len(rows) == 0 {
		return status{}, ErrGone
	}
	return statusOf(&rows[0]), nil
}

func statusOf(row *unix.KinfoProc) status {
	const zombie = 5 // SZOMB
	start := row.Proc.P_starttime
	return status{
		Process: bus.Process{PID: int(row.Proc.P_pid), Start: uint64(start.Sec)*1e6 + uint64(start.Usec)},
		name:    unix.ByteSliceToString(row.Proc.P_comm[:]),
		parent:  int(row.Eproc.Ppid),
		zombie:  row.Proc.P_stat == zombie,
	}
}

func table() []status {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	rows := make([]status, len(infos))
	for i := range infos {
		rows[i] = statusOf(&infos[i])
		rows[i].session, _ = unix.Getsid(rows[i].PID)
	}
	return rows
}

// arguments reads a count, the program's path, padding, and then that many strings.
func arguments(pid int) []string {
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return nil
	}
	count := int(binary.NativeEndian.Uint32(raw))
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	args := strings.SplitN(strings.TrimLeft(rest, "\x00"), "\x00", count+1)
	return args[:min(count, len(args))]
}

// exitFile gives a file that becomes readable when the process ends.
func exitFile(pid int) (*os.File, error) {
	queue, err := unix.Kqueue()
	if err != nil {
		return nil, err
	}
	unix.CloseOnExec(queue)
	if err := subscribe(queue, pid, unix.NOTE_EXIT); err != nil {
		unix.Close(queue)
		if errors.Is(err, unix.ESRCH) {
			return nil, ErrGone
		}
		return nil, err
	}
	// The flag makes the runtime's poller wait on the queue, with no thread. A
	// kqueue keeps it even where the request reports an error.
	_ = unix.SetNonblock(queue, true)
	return os.NewFile(uintptr(queue), "kqueue"), nil
}

// exited reports whether the process that an exitFile watches has ended.
func exited(fd uintptr) bool {
	n, _ := unix.Kevent(int(fd), nil, make([]unix.Kevent_t, 1), &unix.Timespec{})
	return n > 0
}
