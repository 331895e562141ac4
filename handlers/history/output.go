package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/turnlog"
)

const (
	// toolWidth is the most characters of the line about a tool.
	toolWidth = 300
	// lookBack is the most outputs that are read at once, in search of a speech's start.
	lookBack = 1024
)

func isOutput(kind bus.EntryKind) bool {
	return slices.Contains([]bus.EntryKind{bus.SaidEntry, bus.ToolEntry, bus.ToolFailedEntry, bus.ToolResultEntry, bus.CompactedEntry}, kind)
}

// outputReader turns agents' output into entries.
//
// A model's text lies in deltas, among other agents'. It becomes one entry, which belongs to the output that follows its last
// delta. So a page can end anywhere: the next one looks back in that agent's own output for the deltas that it has not seen.
type outputReader struct {
	*selection
	turns    *turnlog.Log
	speeches map[string]*speech
}

// speech is an agent's deltas since its last other output.
type speech struct {
	text strings.Builder
	turn string
	// unseenBelow is the number of the agent's first output in this reading, until it is known what came before that.
	unseenBelow uint64
}

func (r outputReader) entries(ctx context.Context, record bus.StreamRecord) (entries []bus.Entry, _ error) {
	if !r.wantsWork(record.Mailbox) {
		return nil, nil
	}
	var out bus.Output
	if err := json.Unmarshal(record.Data, &out); err != nil {
		return nil, fmt.Errorf("output %d cannot be read: %w", record.Seq, err)
	}
	said := r.speeches[record.Mailbox]
	if said == nil {
		said = &speech{unseenBelow: out.Seq}
		r.speeches[record.Mailbox] = said
	}
	if out.Kind == bus.TextDelta {
		said.turn = out.Turn
		if said.text.Len() < bus.MaxBody {
			said.text.WriteString(out.Text)
		}
		return nil, nil
	}
	start, err := r.unseen(ctx, record.Mailbox, said)
	if text := bus.Clip(start+said.text.String(), bus.MaxBody); strings.TrimSpace(text) != "" {
		entries = append(entries, bus.Entry{Kind: bus.SaidEntry, ID: said.turn, Text: text})
	}
	*said = speech{}
	if e := r.entry(out); e.Kind != "" {
		entries = append(entries, e)
	}
	p := r.party(record.Mailbox)
	for i := range entries {
		entries[i].At, entries[i].Agent, entries[i].Mailbox = out.At, p.name, p.id
	}
	return entries, err
}

// unseen gives the start of a speech that began before this reading did.
func (r outputReader) unseen(ctx context.Context, mailbox string, said *speech) (text string, _ error) {
	for before, limit := said.unseenBelow, 1; before > 1; limit = min(limit*16, lookBack) {
		outputs, older, _, err := r.turns.Before(ctx, mailbox, before, limit)
		var deltas []string
		for _, out := range slices.Backward(outputs) {
			if out.Kind != bus.TextDelta {
				break
			}
			deltas, said.turn, before = append(deltas, out.Text), out.Turn, out.Seq
		}
		slices.Reverse(deltas)
		text = bus.Clip(strings.Join(deltas, "")+text, bus.MaxBody)
		if err != nil || !older || len(deltas) < len(outputs) {
			return text, err
		}
	}
	return text, nil
}

func (r outputReader) entry(out bus.Output) bus.Entry {
	switch out.Kind {
	case bus.ToolStarted:
		purpose, object := out.Tool.About()
		call := strings.TrimSpace(out.Tool.Name + " " + cmp.Or(object, purpose, out.Tool.Title))
		return bus.Entry{Kind: bus.ToolEntry, ID: out.Turn, Tool: out.Tool.Name, Text: call}
	case bus.ToolEnded:
		if out.Tool.Failed {
			return bus.Entry{Kind: bus.ToolFailedEntry, ID: out.Turn, Tool: out.Tool.Name, Text: out.Tool.Output}
		}
		if r.pattern != nil {
			return bus.Entry{Kind: bus.ToolResultEntry, ID: out.Turn, Tool: out.Tool.Name, Text: out.Tool.Output}
		}
	case bus.Compacted:
		return bus.Entry{Kind: bus.CompactedEntry, ID: out.Turn}
	case bus.RequestRaised:
		return r.approval(*out.Approval)
	}
	return bus.Entry{}
}
