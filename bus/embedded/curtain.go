package embedded

import (
	"bytes"
	"io"

	"supercode/bus"
)

// curtain is the way out to one client. JetStream serves an event to its consumers as soon
// as it is written, so whatever may be such an event waits here for its append's fsync.
//
// However an event is read, its subject precedes it. Other text that happens
// to hold the subject's prefix waits too, for one append at most.
type curtain struct {
	to     io.Writer
	synced func() // returns once the append under way, if any, has ended
	seam   []byte // the end of what has passed, as the prefix may lie across two writes
}

func (c *curtain) Write(data []byte) (int, error) {
	const reach = len(bus.LogPrefix) - 1
	prefix := []byte(bus.LogPrefix)
	c.seam = append(c.seam, data[:min(reach, len(data))]...)
	if bytes.Contains(c.seam, prefix) || bytes.Contains(data, prefix) {
		c.synced()
	}
	end := data
	if len(data) < reach {
		end = c.seam
	}
	c.seam = append(c.seam[:0], end[max(0, len(end)-reach):]...)
	return c.to.Write(data)
}
