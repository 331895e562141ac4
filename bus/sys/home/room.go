package home

import (
	"fmt"
	"syscall"

	"supercode/bus"
)

// maxReserve is the free space that is left alone, so that the projections can
// still be written and compacted. A small disk keeps a tenth of itself.
const maxReserve = 256 << 20

// startRoom is what the two stores need to write as they open.
const startRoom = 1 << 20

// CheckRoom refuses, with a *bus.Error, to let that many bytes eat into the disk's reserve.
func (d Dir) CheckRoom(bytes int) error { return d.checkRoom(bytes, 2) }

// CheckLastRoom is CheckRoom for the record of work that was accepted already, which may use half of the reserve.
func (d Dir) CheckLastRoom(bytes int) error { return d.checkRoom(bytes, 1) }

// CheckStartRoom refuses a disk that is too full even to open the stores, which would fail without saying so.
func (d Dir) CheckStartRoom() error { return d.checkRoom(startRoom, 0) }

// checkRoom wants bytes to be free beyond that many halves of the reserve.
func (d Dir) checkRoom(bytes int, halves uint64) error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(string(d), &disk); err != nil {
		return bus.Errorf(bus.Failed, "nothing was stored, because %s cannot be reached: %v", d, err)
	}
	free, total := disk.Bavail*uint64(disk.Bsize), disk.Blocks*uint64(disk.Bsize)
	needed := min(maxReserve, total/10)/2*halves + uint64(bytes)
	if total > 0 && free < needed { // some network file systems report no size
		return bus.Errorf(bus.Failed, "nothing was stored, because the disk of %s is nearly full: %s free, %s needed; free some space and try again",
			d, mebibytes(free), mebibytes(needed))
	}
	return nil
}

func mebibytes(bytes uint64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }
