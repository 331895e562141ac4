package fsck

import (
	"fmt"
	"strings"
)

// Span is the events from First to Last, both included.
type Span struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// Spans is a set of events, in rising order.
type Spans []Span

// Add appends events that lie above all the others.
func (s Spans) Add(next Span) Spans {
	if n := len(s); n > 0 && s[n-1].Last+1 == next.First {
		s[n-1].Last = next.Last
		return s
	}
	return append(s, next)
}

func (s Spans) last() uint64 {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1].Last
}

// Count is the number of events.
func (s Spans) Count() (n uint64) {
	for _, part := range s {
		n += part.Last - part.First + 1
	}
	return n
}

// Absent gives the events of within that are not in the set.
func (s Spans) Absent(within ...Span) (missing Spans) {
	for _, rest := range within {
		for _, part := range s {
			if part.Last < rest.First || part.First > rest.Last {
				continue
			}
			if part.First > rest.First {
				missing = append(missing, Between(rest.First, part.First-1))
			}
			rest.First = part.Last + 1
		}
		if rest.First <= rest.Last {
			missing = append(missing, rest)
		}
	}
	return missing
}

// Between is the span from first to last. It is empty if last is the lower.
func Between(first, last uint64) Span { return Span{First: first, Last: last} }

func (s Spans) String() string {
	const shown = 10
	var parts []string
	for _, part := range s[:min(len(s), shown)] {
		if part.First == part.Last {
			parts = append(parts, fmt.Sprint(part.First))
		} else {
			parts = append(parts, fmt.Sprintf("%d to %d", part.First, part.Last))
		}
	}
	if len(s) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", s[shown:].Count()))
	}
	return strings.Join(parts, ", ")
}
