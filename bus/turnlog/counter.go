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
}

func readCounter(path, boot string) counter {
	c := counter{path: path, boot: boot}
	text, _ := os.ReadFile(path)
	var last, ceiling uint64
	var written string
	if _, err := fmt.Sscanf(string(text), "%d %d %s", &last, &ceiling, &written); err == nil {
		c.last = max(last, ceiling)
		if boot != home.UnknownBoot && written == boot {
			c.last = last
		}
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
	c.ceiling = c.last + reservation
	return errors.Join(c.write(), c.file.Sync())
}

func (c *counter) open() (err error) {
	if c.file, err = os.OpenFile(c.path, os.O_WRONLY, 0); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	if c.file, err = os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
		return err
	}
	return home.Sync(filepath.Dir(c.path))
}

func (c *counter) write() error {
	_, err := c.file.WriteAt(fmt.Appendf(nil, "%020d %020d %s\n", c.last, c.ceiling, c.boot), 0)
	return err
}

// close gives the unused numbers back. If that does not reach the disk, they are only skipped. The counter can still be used.
func (c *counter) close() {
	if c.file != nil {
		c.ceiling = c.last
		_ = c.write()
		c.file.Close()
		c.file = nil
	}
}
