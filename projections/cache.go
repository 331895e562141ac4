package projections

import "strings"

// maxCacheBytes bounds the writer's rows in memory. That is some ten thousand mailboxes.
const maxCacheBytes = 6 << 20

// rowCache keeps the few small rows that nearly every command reads, which halves a command's time in the
// store: Pebble takes microseconds to find even a row that it has in memory. Only the writer uses it, and
// nothing else changes the store, so it needs neither a lock nor versions.
type rowCache struct {
	rows  map[key][]byte // nil if there is no such row
	bytes int
}

// isCached reports whether k is of a table that rowCache keeps: the store's own rows,
// the heads of lists, agents' names, mailboxes and processes.
func (k key) isCached() bool { return strings.IndexByte("#^abp", k[0]) >= 0 }

func (c *rowCache) put(k key, value []byte) {
	const overhead = 96 // of a map's entry
	if c.rows == nil || c.bytes > maxCacheBytes {
		c.rows, c.bytes = map[key][]byte{}, 0
	}
	former, known := c.rows[k]
	c.bytes += cap(value) - cap(former)
	if !known {
		c.bytes += len(k) + overhead
	}
	c.rows[k] = value
}

// cached gives the value of a key that isCached, or nil.
func (tx *Tx) cached(k key) []byte {
	if value, written := tx.cachedWrites[k]; written {
		return value
	}
	if value, known := tx.store.cache.rows[k]; known {
		return value
	}
	var value []byte
	tx.read(k, func(found []byte) { value = append([]byte{}, found...) })
	if tx.err == nil {
		tx.store.cache.put(k, value)
	}
	return value
}
