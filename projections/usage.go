package projections

import (
	"encoding/binary"
	"encoding/json"
	"time"

	"supercode/bus"
)

// Each turn has a row under its mailbox and the time of its end, which holds the total of that mailbox's earlier
// turns. So the usage between any two times is the difference of two rows, however many turns lie between them.
const allMeters key = "M"

func usagePrefix(mailbox string) key { return key("u").and(mailbox) }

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
		used.Unpriced = turn.Tokens.Input + turn.Tokens.Output
	}
	meter, _ := load[Meter](tx.View, allMeters.and(mailbox))
	latest := max(at.UnixNano(), meter.Latest+1)
	save(tx, usagePrefix(mailbox).at(uint64(latest)), meter.Total)
	save(tx, allMeters.and(mailbox), Meter{mailbox, meter.Total.Plus(used), latest})
}

// Meters gives those of all mailboxes that have had a turn, deleted ones too.
func (v *View) Meters() []Meter { return loadAll[Meter](v, allMeters) }

// UsedBefore gives what the turns that ended before then have used, and when the next ended. That is zero if none has.
func (v *View) UsedBefore(meter Meter, then time.Time) (used bus.Spending, next time.Time) {
	if then.After(time.Unix(0, meter.Latest)) {
		return meter.Total, time.Time{}
	}
	prefix := usagePrefix(meter.Mailbox)
	from := prefix
	if then.Unix() > 0 {
		from = prefix.at(uint64(then.UnixNano()))
	}
	for ended, value := range v.scan(prefix, from) {
		v.fail(json.Unmarshal(value, &used))
		return used, time.Unix(0, int64(binary.BigEndian.Uint64(ended)))
	}
	return meter.Total, time.Time{}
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
