package projections

import "sync"

// maxHotBytes bounds the rows in memory. That is some ten thousand mailboxes.
const maxHotBytes = 6 << 20

// hotRows keeps in memory the few small rows that nearly every command reads,
// since Pebble takes microseconds to find even one that it has in its own cache.
//
// It serves a View only what that View's snapshot holds. The version rises before
// and after each commit, a View reads it before it takes its snapshot, and a row
// is served to no View that is older than the row.
type hotRows struct {
	mu      sync.RWMutex
	version uint64 // odd during a commit
	rows    map[key]hotRow
	bytes   int
}

type hotRow struct {
	value []byte // nil if there is no such row
	since uint64
}

func (h *hotRows) now() uint64 {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.version
}

func (h *hotRows) get(k key, version uint64) (value []byte, known bool) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	row, known := h.rows[k]
	return row.value, known && row.since <= version
}

// learn keeps a row that a View has read, unless it may have changed since.
func (h *hotRows) learn(k key, value []byte, version uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if version == h.version && version%2 == 0 {
		h.put(k, hotRow{value, version})
	}
}

// change takes in the rows that commit writes. It holds no lock meanwhile, as a full disk can stall a commit.
func (h *hotRows) change(rows map[key][]byte, commit func() error) error {
	h.mu.Lock()
	h.version++
	for k, value := range rows {
		h.put(k, hotRow{value, h.version + 1})
	}
	h.mu.Unlock()

	err := commit()

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.version++; err != nil {
		h.rows = nil
	}
	return err
}

func (h *hotRows) put(k key, row hotRow) {
	const overhead = 96 // of a map's entry
	if h.rows == nil || h.bytes > maxHotBytes {
		h.rows, h.bytes = map[key]hotRow{}, 0
	}
	former, known := h.rows[k]
	if h.bytes += cap(row.value) - cap(former.value); !known {
		h.bytes += len(k) + overhead
	}
	h.rows[k] = row
}
