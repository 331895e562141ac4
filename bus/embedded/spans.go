package embedded

import (
	"fmt"
	"strings"
)

// span is the events from First to Last, both included.
type span struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// spans is a set of events, in rising order.
type spans []span

// add appends events that lie above all the others.
func (s spans) add(next span) spans {
	if n := len(s); n > 0 && s[n-1].Last+1 == next.First {
		s[n-1].Last = next.Last
		return s
	}
	return append(s, next)
}

func (s spans) last() uint64 {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1].Last
}

func (s spans) count() (n uint64) {
	for _, span := range s {
		n += span.Last - span.First + 1
	}
	return n
}

// skip gives the first sequence from seq on that is not in the set.
func (s spans) skip(seq uint64) uint64 {
	for _, span := range s {
		if span.First <= seq && seq <= span.Last {
			seq = span.Last + 1
		}
	}
	return seq
}

// absent gives the events of within that are not in the set.
func (s spans) absent(within ...span) (missing spans) {
	for _, rest := range within {
		for _, span := range s {
			if span.Last < rest.First || span.First > rest.Last {
				continue
			}
			if span.First > rest.First {
				missing = append(missing, between(rest.First, span.First-1))
			}
			rest.First = span.Last + 1
		}
		if rest.First <= rest.Last {
			missing = append(missing, rest)
		}
	}
	return missing
}

func between(first, last uint64) span { return span{First: first, Last: last} }

func (s spans) String() string {
	const shown = 10
	var parts []string
	for _, span := range s[:min(len(s), shown)] {
		if span.First == span.Last {
			parts = append(parts, fmt.Sprint(span.First))
		} else {
			parts = append(parts, fmt.Sprintf("%d to %d", span.First, span.Last))
		}
	}
	if len(s) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", s[shown:].count()))
	}
	return strings.Join(parts, ", ")
}
