package projections

import (
	"encoding/binary"
	"encoding/json"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"supercode/bus"
)

// Each turn has a row under its mailbox and the time of its end, which holds the total of that mailbox's earlier
// turns. So the usage between any two times is the difference of two rows, however many turns lie between them.
const (
	allUsage  key = "u"
	allMeters key = "M"
)

// Meter is all that one mailbox has ever used. A session that became an agent keeps a Meter of its own.
type Meter struct {
	Mailbox string       `json:"mailbox"`
	Total   bus.Spending `json:"total"`
	// Latest is the key of its last turn's row, in Unix nanoseconds. It rises even if the clock is set back.
	Latest int64 `json:"latest"`
}

func (tx *Tx) countUsage(mailbox string, turn bus.Turn, at time.Time) {
	used := bus.Spending{Turns: 1, Tokens: turn.Tokens, Cost: turn.Cost}
	if turn.Cost == 0 {
		used.Unpriced = turn.Tokens.Total()
	}
	meter, _ := load[Meter](tx.View, allMeters.and(mailbox))
	latest := max(at.UnixNano(), meter.Latest+1)
	save(tx, allUsage.and(mailbox).at(uint64(latest)), meter.Total)
	save(tx, allMeters.and(mailbox), Meter{mailbox, meter.Total.Plus(used), latest})
}

// Meters gives those of all mailboxes that have had a turn, deleted ones too.
func (v *View) Meters() []Meter { return loadAll[Meter](v, allMeters) }

// MeterReader finds what meters stood at in the past. Its readings share one iterator, since opening one costs more than moving it.
type MeterReader struct {
	view *View
	rows *pebble.Iterator
}

// MeterReader gives one, which must be closed.
func (v *View) MeterReader() (MeterReader, error) {
	rows, err := v.reader.NewIter(&pebble.IterOptions{LowerBound: []byte(allUsage), UpperBound: allUsage.end()})
	return MeterReader{v, rows}, err
}

// Close passes a failed read on to the View.
func (r MeterReader) Close() { r.view.fail(r.rows.Close()) }

// UsedBefore gives what the turns that ended before then have used, and when the next ended. That is zero if none has.
func (r MeterReader) UsedBefore(meter Meter, then time.Time) (used bus.Spending, next time.Time) {
	prefix := allUsage.and(meter.Mailbox)
	from := prefix
	if then.Unix() > 0 {
		from = prefix.at(uint64(then.UnixNano()))
	}
	if then.After(time.Unix(0, meter.Latest)) || !r.rows.SeekGE([]byte(from)) {
		return meter.Total, time.Time{}
	}
	r.view.fail(json.Unmarshal(r.rows.Value(), &used))
	return used, time.Unix(0, int64(binary.BigEndian.Uint64(r.rows.Key()[len(prefix):])))
}

// ResolvePast is Resolve for a question about the past. If nobody has the name today, it gives the deleted agents that had it.
func (v *View) ResolvePast(typed string) ([]string, error) {
	b, err := v.Resolve(typed)
	if err == nil {
		return []string{b.ID}, nil
	}
	address, _ := bus.ParseAddress(typed)
	if bus.CodeOf(err) != bus.NotFound || !v.isHere(address) {
		return nil, err
	}
	var deleted []string
	for _, value := range v.scan(allMailboxes, allMailboxes) {
		if b := unpack[Mailbox](value); b.Deleted && (SameName(b.Name(), address.Name) || address.Kind == bus.AgentKind && b.ID == address.ID) {
			deleted = append(deleted, b.ID)
		}
	}
	if len(deleted) == 0 {
		return nil, err
	}
	return deleted, nil
}
