package embedded

import "time"

// maxSingles is the most records that are ever published one by one.
const maxSingles = 32

// costs chooses between single publishes, an fsync each, and an atomic batch,
// which costs several fsyncs and a staging store whatever its length. Where
// they break even depends on the disk, so both are measured as they are used.
type costs struct {
	single time.Duration // for one record
	batch  time.Duration // for a short batch
}

func (c *costs) preferBatch(records int) bool {
	switch {
	case records > maxSingles:
		return true
	case records <= 2:
		return false
	case c.single == 0 || c.batch == 0:
		return records > 8
	}
	if time.Duration(records)*c.single > c.batch {
		return true
	}
	// One slow batch must not rule batches out for good: the estimate fades until one is tried.
	c.batch -= c.batch / 256
	return false
}

func (c *costs) observe(batch bool, records, size int, took time.Duration) {
	switch {
	case size > 256<<10: // the time went on the bytes
	case !batch:
		c.single = blend(c.single, took/time.Duration(records))
	case records <= 2*maxSingles:
		c.batch = blend(c.batch, took)
	}
}

// blend is a moving average that one stall moves only a little.
func blend(average, sample time.Duration) time.Duration {
	if average == 0 {
		return sample
	}
	return average + (min(sample, 3*average)-average)/4
}
