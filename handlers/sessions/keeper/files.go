package keeper

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
)

// endLimit is how long a keeper may take to end its tree, before it is killed.
const endLimit = 10 * time.Second

// files are what the keeper of one agent has in the home.
type files struct {
	home    home.Dir
	mailbox string
}

// record names a keeper's process. The home may have been copied, or the machine started again, since it was written.
type record struct {
	Process bus.Process
	Home    home.Dir
	Boot    string
}

const recordSuffix = ".json"

func (f files) socket() string { return filepath.Join(f.home.Keepers(), f.mailbox+".sock") }

func (f files) record() string { return filepath.Join(f.home.Keepers(), f.mailbox+recordSuffix) }

// write needs no fsync, as no keeper outlasts the system.
func (f files) write(keeper bus.Process) error {
	text, err := json.Marshal(record{keeper, f.realHome(), home.BootID()})
	return errors.Join(err, os.WriteFile(f.record(), text, 0o600))
}

func (f files) realHome() home.Dir {
	path, _ := filepath.EvalSymlinks(string(f.home)) // a home that has gone has no record either
	return home.Dir(path)
}

// Process gives an agent's keeper, which may have ended, if its record is of this home and this boot.
func Process(dir home.Dir, mailbox string) (bus.Process, bool) {
	var r record
	f := files{dir, mailbox}
	if home.ReadJSON(f.record(), &r) != nil || r.Home != f.realHome() || r.Boot != home.BootID() {
		return bus.Process{}, false
	}
	return r.Process, true
}

// exist reports whether a daemon could still find the keeper. Somebody may be deleting the home, in any order.
func (f files) exist() bool {
	_, socketErr := os.Stat(f.socket())
	_, lockErr := os.Stat(f.home.Lock())
	return !errors.Is(errors.Join(socketErr, lockErr), os.ErrNotExist)
}

func (f files) remove() error { return errors.Join(os.RemoveAll(f.socket()), os.RemoveAll(f.record())) }

// List gives the mailboxes of the agents that have a keeper, or had one that was killed.
func List(dir home.Dir) (mailboxes []string) {
	entries, _ := os.ReadDir(dir.Keepers()) // there is none until a keeper has run
	for _, entry := range entries {
		if mailbox, isRecord := strings.CutSuffix(entry.Name(), recordSuffix); isRecord {
			mailboxes = append(mailboxes, mailbox)
		}
	}
	return mailboxes
}

// End ends an agent's keeper with its whole tree, or what a killed one has left, and waits.
func End(dir home.Dir, mailbox string) error {
	if keeper, ours := Process(dir, mailbox); ours {
		end(keeper)
	}
	return files{dir, mailbox}.remove()
}

// EndAll is End for every keeper of a home.
func EndAll(dir home.Dir) error {
	mailboxes := List(dir)
	errs := make([]error, len(mailboxes))
	var ending sync.WaitGroup
	for i, mailbox := range mailboxes {
		ending.Go(func() { errs[i] = End(dir, mailbox) })
	}
	ending.Wait()
	return errors.Join(errs...)
}

func end(keeper bus.Process) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		ctx, cancel := context.WithTimeout(context.Background(), endLimit)
		proc.Signal(keeper, signal, syscall.SIGCONT)
		_ = proc.Wait(ctx, keeper) // the next signal follows, or nothing can end it
		cancel()
	}
	proc.End(keeper)
}
