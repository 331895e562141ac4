package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/cmd/supercode/plain"
)

const (
	// excerptWidth is the most characters of a text that a line of `log` shows, and leastExcerpt the fewest, however narrow the terminal.
	excerptWidth, leastExcerpt = 200, 40
	// widestName bounds the column of names. A longer name pushes its own line out.
	widestName = 16
)

// logLines writes entries for a person: a heading for each day, and a line for each entry.
type logLines struct {
	full  bool // texts are whole, behind a margin
	width int  // of the terminal, or zero

	day       string
	nameWidth int
}

func (l *logLines) format(entries []bus.Entry) string {
	var out strings.Builder
	entries = withoutEchoes(entries)
	for _, e := range entries {
		l.nameWidth = max(l.nameWidth, min(columns(e.Agent), widestName))
	}
	for _, e := range entries {
		at := e.At.Local()
		if day := at.Format("Monday 2 January 2006"); day != l.day {
			l.day = day
			out.WriteString("── " + day + "\n")
		}
		name := plain.Line(e.Agent)
		line := at.Format(time.TimeOnly) + "  " + name + strings.Repeat(" ", max(0, l.nameWidth-columns(name))+2) + plain.Line(headline(e))
		out.WriteString(line + l.text(e, columns(line)) + "\n")
	}
	return out.String()
}

// text gives what follows the headline, which takes so many columns.
func (l *logLines) text(e bus.Entry, taken int) string {
	text, separator := strings.TrimRight(e.Text, "\r\n"), ": "
	if e.Kind == bus.ToolEntry || e.Kind == bus.CreatedEntry || e.Kind == bus.HandedOverEntry {
		separator = " "
	}
	switch {
	case text == "":
		return ""
	case l.full && strings.Contains(text, "\n"):
		const margin = "\n          │ "
		return ":" + margin + strings.ReplaceAll(plain.Text(text), "\n", margin)
	case l.full:
		return separator + plain.Text(text)
	case l.width > 0:
		return separator + plain.Shorten(plain.Line(text), max(leastExcerpt, l.width-taken-len(separator)))
	}
	return separator + plain.Line(text)
}

// withoutEchoes drops what an agent said just before the same words went to its asker.
func withoutEchoes(entries []bus.Entry) []bus.Entry {
	lastSaid := map[string]*bus.Entry{}
	for i, e := range entries {
		switch said := lastSaid[e.Mailbox]; {
		case e.Kind == bus.SaidEntry:
			lastSaid[e.Mailbox] = &entries[i]
		case said != nil && (e.Kind == bus.AnswerEntry || e.Kind == bus.ProgressEntry) && strings.TrimSpace(said.Text) == strings.TrimSpace(e.Text):
			said.Kind = ""
		}
	}
	return slices.DeleteFunc(entries, func(e bus.Entry) bool { return e.Kind == "" })
}

// headline says what an entry's agent did, or what befell it.
func headline(e bus.Entry) string {
	message := e.To + " (" + e.ID + ")"
	if e.Subject != "" {
		message += fmt.Sprintf(" about %q", e.Subject)
	}
	switch e.Kind {
	case bus.MailEntry:
		return "wrote to " + message
	case bus.TaskEntry:
		return "asked " + message
	case bus.AnswerEntry:
		return "answered " + message
	case bus.ProgressEntry:
		return "reported to " + message
	case bus.InputEntry:
		return "typed to " + e.To
	case bus.NoticeEntry:
		return "told " + e.To
	case bus.HeldEntry, bus.ReleasedEntry, bus.CancelledEntry, bus.RetriedEntry:
		return fmt.Sprintf("! its message to %s was %s", message, e.Kind)
	case bus.FailedEntry:
		return fmt.Sprintf("! its message to %s failed", message)
	case bus.TurnStartedEntry:
		return "· began a turn"
	case bus.TurnEndedEntry:
		return turnHeadline(e)
	case bus.ApprovalEntry:
		if e.Status == string(bus.Question) {
			return "? has a question (" + e.ID + ")"
		}
		return "? needs approval (" + e.ID + ")"
	case bus.ApprovalClosedEntry:
		outcomes := map[bus.Decision]string{bus.Allow: "approved", bus.AllowForSession: "approved for the session", bus.Deny: "denied"}
		return "? " + e.ID + " was " + cmp.Or(outcomes[bus.Decision(e.Status)], "closed")
	case bus.PausedEntry, bus.StalledEntry:
		return "! " + string(e.Kind)
	case bus.ProblemEntry:
		return "! " + plain.Words(e.Status)
	case bus.ToolEntry:
		return "•"
	case bus.ToolFailedEntry:
		return "! " + cmp.Or(e.Tool, "a tool") + " failed"
	case bus.ToolResultEntry:
		return "• " + cmp.Or(e.Tool, "a tool") + " gave"
	case bus.CreatedEntry:
		if e.Text != "" {
			return "· was created on"
		}
		return "· was created"
	case bus.HandedOverEntry:
		return "· was handed over to"
	case bus.ResetEntry, bus.DeletedEntry, bus.CompactedEntry:
		return "· was " + string(e.Kind)
	case bus.ResumedEntry, bus.StoppedEntry:
		return "· " + string(e.Kind)
	}
	return plain.Words(e.Kind)
}

func turnHeadline(e bus.Entry) string {
	var used []string
	if tokens := plain.Count(e.Tokens.Input + e.Tokens.Output); tokens != "" {
		used = append(used, tokens+" tokens")
	}
	if e.Cost > 0 {
		used = append(used, plain.Dollars(e.Cost))
	}
	line := "· ended its turn"
	switch bus.TurnStatus(e.Status) {
	case bus.TurnFailed:
		line = "! its turn failed"
	case bus.TurnInterrupted:
		line = "· was interrupted"
	case bus.TurnCompleted:
	}
	if used == nil {
		return line
	}
	return line + " (" + strings.Join(used, ", ") + ")"
}
