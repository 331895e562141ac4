package turnlog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"supercode/bus/sys/home"
)

const (
	countersDir = "turns"
	// reservation is how many numbers one fsync sets aside.
	reservation = 1 << 16
)

// counter gives out an agent's numbers. Its file holds the last one, a ceiling
// and the boot that wrote it. The last is written each time without an fsync, so
// it is exact until the machine goes down. The ceiling is durable, and takes over then.
type counter struct {
	path, boot    string
	file          *os.File
	last, ceiling uint64
	// fixed is the last number of an output that no keeper would give again. It is in the file too.
	fixed uint64
	// rewound is what last was before a rewind.
	rewound uint64
}

func (c *counter) highest() uint64 { return max(c.last, c.rewound) }

// rewind has the numbers above stored given out again, if each was for an output that will be given again too.
func (c *counter) rewind(stored uint64) {
	if c.fixed <= stored {
		c.last, c.rewound = min(stored, c.last), c.highest()
	}
}

// fix comes before the next number, if its output will not be given again. It reports whether that skips any.
func (c *counter) fix() (skips bool) {
	skips = c.last < c.rewound
	c.last = c.highest()
	c.fixed = c.last + 1
	return skips
}

func readCounter(path, boot string) counter {
	c := counter{path: path, boot: boot}
	text, _ := os.ReadFile(path)
	var last, ceiling, fixed uint64
	var written string
	fields, _ := fmt.Sscanf(string(text), "%d %d %s %d", &last, &ceiling, &written, &fixed)
	switch {
	case fields < 3:
	case boot == home.UnknownBoot || written != boot:
		c.last = max(last, ceiling)
		c.fixed = c.last
	case fields == 3:
		c.last, c.fixed = last, last
	default:
		c.last, c.fixed = last, fixed
	}
	return c
}

// next gives a number even with an error, which says that it was not recorded.
func (c *counter) next() (uint64, error) {
	c.last++
	if c.last <= c.ceiling {
		return c.last, c.write()
	}
	err := c.reserve()
	if err != nil {
		c.ceiling = 0
	}
	return c.last, err
}

func (c *counter) reserve() error {
	if c.file == nil {
		if err := c.open(); err != nil {
			return err
		}
	}
	c.ceiling = c.highest() + reservation
	return errors.Join(c.write(), c.file.Sync())
}

func (c *counter) open() (err error) {
	c.file, err = os.OpenFile(c.path, os.O_WRONLY, 0)
	if err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	c.file, err = os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return home.Sync(filepath.Dir(c.path))
}

func (c *counter) write() error {
	_, err := c.file.WriteAt(fmt.Appendf(nil, "%020d %020d %s %020d\n", c.highest(), c.ceiling, c.boot, c.fixed), 0)
	return err
}

// close gives the unused numbers back. If that does not reach the disk, they are only skipped. The counter can still be used.
func (c *counter) close() {
	if c.file != nil {
		c.ceiling = c.highest()
		_ = c.write()
		c.file.Close()
		c.file = nil
	}
}
