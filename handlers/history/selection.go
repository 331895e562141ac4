package history

import (
	"slices"

	"supercode/bus"
	"supercode/handlers/authority"
	"supercode/projections"
)

// selection decides which entries a query wants, and its caller may have.
type selection struct {
	view    *projections.View
	caller  bus.Caller
	who     authority.Principal
	query   bus.HistoryQuery
	pattern *pattern // nil without Grep
	named   []string // nil without Name
	parties map[string]party
}

// party is a mailbox as it is today.
type party struct {
	id, name string
	// wanted is true if the query is about it, and observed if the caller may see what it does.
	wanted, observed bool
}

func newSelection(v *projections.View, caller bus.Caller, q bus.HistoryQuery, pattern *pattern) (_ *selection, err error) {
	s := &selection{view: v, caller: caller, who: authority.Of(v, caller), query: q, pattern: pattern, parties: map[string]party{}}
	if q.Name != "" {
		s.named, err = v.ResolvePast(q.Name)
	}
	return s, err
}

func (s *selection) party(mailbox string) party {
	p, known := s.parties[mailbox]
	if known {
		return p
	}
	b, found := s.view.Mailbox(mailbox)
	p = party{id: b.ID, name: b.Name()}
	if !found { // supercode itself, or an agent whose creation was lost
		p = party{id: mailbox, name: mailbox}
	}
	p.wanted = s.named == nil || slices.Contains(s.named, p.id)
	p.observed = authority.May(s.view, s.who, authority.Observe, authority.Target{Mailbox: b}) == nil
	s.parties[mailbox] = p
	return p
}

// wantsWork reports whether what that mailbox does, its mail apart, is to be told.
func (s *selection) wantsWork(mailbox string) bool {
	p := s.party(mailbox)
	return p.wanted && p.observed
}

// wantsMail reports whether m, and what becomes of it, is to be told.
func (s *selection) wantsMail(m bus.Message) bool {
	return (s.party(m.FromMailbox).wanted || s.party(m.ToMailbox).wanted) &&
		authority.May(s.view, s.who, authority.ReadMail, authority.Target{Mail: projections.Mail{Message: m}}) == nil
}

// keep applies the rest of the query.
func (s *selection) keep(entries []bus.Entry) []bus.Entry {
	q, kept := s.query, entries[:0]
	for _, e := range entries {
		if e.At.Before(q.Since) || !q.Until.IsZero() && !e.At.Before(q.Until) || len(q.Kinds) > 0 && !slices.Contains(q.Kinds, e.Kind) {
			continue
		}
		match, found := s.pattern.find(e.Text)
		if !found {
			if _, found = s.pattern.find(e.Subject); !found || e.Subject == "" {
				continue
			}
		}
		width := q.Excerpt
		if e.Kind == bus.ToolEntry || e.Kind == bus.ToolFailedEntry || e.Kind == bus.ToolResultEntry {
			if width <= 0 || width > toolWidth {
				width = toolWidth
			}
		}
		if width > 0 {
			e.Text = excerpt(e.Text, match, width)
		}
		kept = append(kept, e)
	}
	return kept
}
