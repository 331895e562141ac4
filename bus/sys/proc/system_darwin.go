package proc

import (
	"context"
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

// adopt keeps t up to date for the rest of this process's life.
func adopt(t *tree) error {
	queue, err := newKqueue()
	if err == nil {
		err = queue.watch(os.Getpid())
	}
	if err == nil {
		go followForks(t.members, queue)
	}
	return err
}

// kqueue is a queue of the kernel's events, and a forkSource.
type kqueue int

func newKqueue() (kqueue, error) {
	fd, err := unix.Kqueue()
	if err == nil {
		unix.CloseOnExec(fd)
	}
	return kqueue(fd), err
}

func (q kqueue) watch(pid int) error { return q.subscribe(pid, unix.NOTE_FORK|unix.NOTE_EXEC) }

func (q kqueue) next() error {
	_, err := unix.Kevent(int(q), nil, make([]unix.Kevent_t, 256), nil)
	if errors.Is(err, unix.EINTR) {
		return nil
	}
	return err
}

func (q kqueue) subscribe(pid int, notes uint32) error {
	change := unix.Kevent_t{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD | unix.EV_CLEAR, Fflags: notes}
	_, err := unix.Kevent(int(q), []unix.Kevent_t{change}, nil, nil)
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

var sessionsSeen sessionCache

func table() []status {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	rows, members := make([]status, len(infos)), make([]groupMember, len(infos))
	for i := range infos {
		rows[i] = statusOf(&infos[i])
		members[i] = groupMember{rows[i].Process, int(infos[i].Eproc.Pgid)}
	}
	sessions := sessionsSeen.sessions(members, unix.Getsid)
	for i := range rows {
		rows[i].session = sessions[members[i]]
	}
	return rows
}

func arguments(pid int) []string {
	args, _ := startedWith(pid)
	return args
}

func environment(pid int) []string {
	_, variables := startedWith(pid)
	return variables
}

// startedWith reads a count, the program's path, padding, that many arguments, and then the variables.
func startedWith(pid int) (args, variables []string) {
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return nil, nil
	}
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	all := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	count := min(int(binary.NativeEndian.Uint32(raw)), len(all))
	return all[:count], all[count:]
}

// exitFile gives a file that becomes readable when the process ends. Go's poller cannot wait for it.
func exitFile(pid int) (*os.File, error) {
	queue, err := newKqueue()
	if err != nil {
		return nil, err
	}
	if err := queue.subscribe(pid, unix.NOTE_EXIT); err != nil {
		unix.Close(int(queue))
		if errors.Is(err, unix.ESRCH) {
			return nil, ErrGone
		}
		return nil, err
	}
	return os.NewFile(uintptr(queue), "kqueue"), nil
}

func awaitExit(ctx context.Context, exit *os.File) error { return awaitReadable(ctx, exit) }
