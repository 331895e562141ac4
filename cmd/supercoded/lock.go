package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
)

var errRunning = errors.New("a daemon is running in this home already")

// lock makes this the home's one daemon. The holder of the lock may be starting
// or ending, so it waits until it has the lock or the holder answers, and passes on its progress.
func lock(ctx context.Context, dir home.Dir, report *report) (unlock func(), _ error) {
	const patience, pause = 2 * time.Minute, 20 * time.Millisecond
	file := flock.New(dir.Lock(), flock.SetPermissions(0o600))
	for expired, said := time.After(patience), ""; ; {
		locked, err := file.TryLock()
		if locked || err != nil {
			return func() { _ = file.Close() }, err
		}
		if c, err := client.Dial(dir); err == nil {
			c.Close()
			return nil, errRunning
		}
		if text, _ := os.ReadFile(progressFile(dir)); len(text) > 0 && string(text) != said {
			expired, said = time.After(patience), string(text)
			report.send(bus.StartupNote{Progress: said})
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-expired:
			return nil, fmt.Errorf("a process holds %s but does not answer; `supercode daemon restart --force` replaces it", dir.Lock())
		}
	}
}

// signLock says in the lock file which process holds it.
func signLock(dir home.Dir) error {
	self, err := proc.Find(os.Getpid())
	if err != nil {
		return err
	}
	text, err := json.Marshal(self)
	return errors.Join(err, os.WriteFile(dir.Lock(), text, 0o600))
}
