package embedded

import (
	"syscall"

	"supercode/bus/home"
	"supercode/bus/internal/streams"
)

// beganBlock reports whether the log has a block whose name may not be on disk.
func (l *Log) beganBlock() bool {
	return syscall.Access(blockPath(l.store.home, streams.Events, l.named+1), syscall.F_OK) == nil
}

// syncNames makes the names of the blocks durable. JetStream syncs a new block
// but not its directory, so a power loss could take the whole file away.
func (l *Log) syncNames() error {
	indexes, err := blockIndexes(l.store.home, streams.Events)
	if err == nil {
		err = home.Sync(streamDir(l.store.home, streams.Events, blocksDir))
	}
	if err == nil && len(indexes) > 0 {
		l.named = indexes[len(indexes)-1]
	}
	return err
}
