package proc

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

func TestNoLockIsMissedWhileOthersComeAndGo(t *testing.T) {
	for name, count := range map[string]int{"a table of one page": 20, "of several": 200} {
		t.Run(name, func(t *testing.T) { findsAll(t, count) })
	}
}

func findsAll(t *testing.T, count int) {
	dir := t.TempDir()
	var held []string
	var passing []int
	for i := range count + 4 {
		file, err := os.Create(filepath.Join(dir, strconv.Itoa(i)))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if i >= count {
			passing = append(passing, int(file.Fd()))
		} else if held = append(held, file.Name()); unix.Flock(int(file.Fd()), unix.LOCK_EX) != nil {
			t.Fatal("the file cannot be locked")
		}
	}
	ctx, stop := context.WithCancel(t.Context())
	var churning sync.WaitGroup
	defer churning.Wait()
	defer stop()
	churning.Go(func() {
		for how := unix.LOCK_EX; ctx.Err() == nil; how ^= unix.LOCK_EX | unix.LOCK_UN {
			for _, fd := range passing {
				_ = unix.Flock(fd, how)
			}
		}
	})
	for i := range 50 {
		if found := Lockers(held); len(found) != len(held) {
			t.Fatalf("look %d found %d of %d locks", i, len(found), len(held))
		}
	}
}
