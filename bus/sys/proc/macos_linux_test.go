package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"supercode/bus"
	"supercode/scripts/lab/must"
)

// These run the logic of macOS on Linux's processes.

func TestAnExitIsAwaitedWithoutGosPoller(t *testing.T) {
	child := exec.Command("cat")
	input := must.Have(child.StdinPipe())
	must.Have(0, child.Start())
	exit := os.NewFile(uintptr(must.Have(unix.PidfdOpen(child.Process.Pid, 0))), "pidfd")
	defer exit.Close()
	if err := exit.SetReadDeadline(time.Now()); !errors.Is(err, os.ErrNoDeadline) {
		t.Fatalf("the poller has the file: %v", err)
	}
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := awaitReadable(brief, exit); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a process that runs gave %v", err)
	}
	go input.Close()
	if err := errors.Join(awaitReadable(t.Context(), exit), child.Wait()); err != nil {
		t.Error(err)
	}
}

// toldForks is a forkSource whose forks a test tells.
type toldForks struct {
	watched chan int
	forked  chan struct{}
}

func (f toldForks) watch(pid int) error {
	f.watched <- pid
	return nil
}

func (f toldForks) next() error {
	if _, open := <-f.forked; !open {
		return io.EOF
	}
	return nil
}

func TestAChildThatWasNotedAtItsForkStaysInTheTreeAsAnOrphan(t *testing.T) {
	parent := exec.Command("sh", "-c", "read go; setsid sleep 600 >/dev/null & echo; read end")
	input, output := must.Have(parent.StdinPipe()), must.Have(parent.StdoutPipe())
	must.Have(0, parent.Start())
	family := newTree(must.Have(Find(parent.Process.Pid)))
	defer family.end()
	forks, followed := toldForks{make(chan int), make(chan struct{})}, make(chan struct{})
	go func() {
		defer close(followed)
		followForks(family.members, forks)
	}()
	<-forks.watched
	forks.forked <- struct{}{}
	must.Have(io.WriteString(input, "\n"))
	must.Have(output.Read(make([]byte, 1)))
	var child int
	for child == 0 {
		select {
		case forks.forked <- struct{}{}:
		case child = <-forks.watched:
		}
	}
	close(forks.forked)
	<-followed
	input.Close()
	_ = parent.Wait() // read fails at the end of its input
	if left := family.members(); len(left) != 1 || left[0].PID != child {
		t.Errorf("the tree is %v, want the orphan %d", left, child)
	}
}

func TestABuildsForksCostFewLooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var looks []time.Time
		forks, start := toldForks{forked: make(chan struct{}, 1)}, time.Now()
		go func() {
			defer close(forks.forked)
			for range 10_000 {
				select {
				case forks.forked <- struct{}{}:
				default:
				}
				time.Sleep(time.Millisecond)
			}
		}()
		followForks(func() []bus.Process { looks = append(looks, time.Now()); return nil }, forks)
		if len(looks) > 130 || looks[looksAtOnce-1].Sub(start) > 50*time.Millisecond || looks[len(looks)-1].Sub(start) < 9999*time.Millisecond {
			t.Errorf("10,000 forks in 10 s cost %d looks, the last after %s", len(looks), looks[len(looks)-1].Sub(start))
		}
	})
}

func TestASessionIsAskedForOnlyWhenItMayHaveChanged(t *testing.T) {
	var cache sessionCache
	var asked []int
	session := 1
	getsid := func(pid int) (int, error) { asked = append(asked, pid); return session, nil }
	steady, leaving := groupMember{bus.Process{PID: 7}, 1}, groupMember{bus.Process{PID: 8}, 1}
	cache.sessions([]groupMember{steady, leaving}, getsid)
	session, leaving.group = 8, 8
	cache.sessions([]groupMember{steady, leaving}, getsid)
	if got := cache.sessions([]groupMember{steady, leaving}, getsid); got[steady] != 1 || got[leaving] != 8 || !slices.Equal(asked, []int{7, 8, 8}) {
		t.Errorf("the sessions are %v, after asking for %v", got, asked)
	}
}
