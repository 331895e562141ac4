package projections

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/cockroachdb/pebble/v2"

	"supercode/bus"
)

// View is one state of the projections, for one goroutine. A read that fails
// gives a zero value, and the Query or the Tx fails with its error.
type View struct {
	store   *Store
	reader  pebble.Reader
	err     error
	machine bus.Machine
	tx      *Tx // nil in a Query
	// heads has every head of the kinds of list that loadHeads has read.
	heads map[key]map[List]head
}

// Err is the first read that failed.
func (v *View) Err() error { return v.err }

func (v *View) fail(err error) {
	switch {
	case err == nil || v.err != nil:
	case isDamage(err):
		v.store.markDamaged()
		v.err = fmt.Errorf("%w: %w", ErrDamaged, err)
	default:
		v.err = fmt.Errorf("the projections cannot be read: %w", err)
	}
}

// get calls use with the value of k, which is only valid meanwhile.
func (v *View) get(k key, use func(value []byte)) bool {
	if v.tx == nil || !k.isCached() {
		return v.read(k, use)
	}
	value := v.tx.cached(k)
	if value != nil {
		use(value)
	}
	return value != nil
}

func (v *View) read(k key, use func(value []byte)) bool {
	value, closer, err := v.reader.Get([]byte(k))
	if err != nil {
		if !errors.Is(err, pebble.ErrNotFound) {
			v.fail(err)
		}
		return false
	}
	use(value)
	v.fail(closer.Close())
	return true
}

func (v *View) text(k key) (text string) {
	v.get(k, func(value []byte) { text = string(value) })
	return text
}

func load[T any](v *View, k key) (record T, found bool) {
	found = v.get(k, func(value []byte) { v.fail(json.Unmarshal(value, &record)) })
	return record, found
}

// scan gives the rows under prefix, starting at from: the rest of each key, and its value.
func (v *View) scan(prefix, from key) iter.Seq2[[]byte, []byte] {
	return func(yield func([]byte, []byte) bool) {
		rows, err := v.reader.NewIter(&pebble.IterOptions{LowerBound: []byte(from), UpperBound: prefix.end()})
		if err != nil {
			v.fail(err)
			return
		}
		defer func() { v.fail(rows.Close()) }()
		for more := rows.First(); more && yield(rows.Key()[len(prefix):], rows.Value()); more = rows.Next() {
		}
	}
}

// loadAll gives the records under prefix.
func loadAll[T any](v *View, prefix key) []T {
	records := []T{}
	for _, value := range v.scan(prefix, prefix) {
		var record T
		v.fail(json.Unmarshal(value, &record))
		records = append(records, record)
	}
	return records
}

// fields gives the last field of each key under prefix.
func (v *View) fields(prefix key) []string {
	var fields []string
	for rest := range v.scan(prefix, prefix) {
		fields = append(fields, string(rest[:len(rest)-1]))
	}
	return fields
}

// Machine is this daemon's name and its owner's mailbox.
func (v *View) Machine() bus.Machine {
	if v.machine.Name == "" {
		v.machine, _ = load[bus.Machine](v, machineKey)
	}
	return v.machine
}

// Position is the sequence number of the last event applied.
func (v *View) Position() uint64 {
	if v.tx != nil && v.tx.position != 0 {
		return v.tx.position
	}
	var position uint64
	v.get(positionKey, func(value []byte) { position = binary.BigEndian.Uint64(value) })
	return position
}
