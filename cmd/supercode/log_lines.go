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

// The colours of a line on a terminal.
const faint, red, yellow, bold, normal = "\x1b[2m", "\x1b[31m", "\x1b[33m", "\x1b[1m", "\x1b[0m"

// logLines writes entries for a person: a heading for each day, and a line for each entry. All that it gives is safe for a terminal.
type logLines struct {
	full     bool // texts are whole, behind a margin
	width    int  // of the terminal, or zero
	coloured bool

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
			out.WriteString(l.paint(bold, "── "+day) + "\n")
		}
		clock, name, what, id := at.Format(time.TimeOnly), plain.Line(e.Agent), plain.Line(headline(e)), ""
		name = "  " + name + strings.Repeat(" ", max(0, l.nameWidth-columns(name))+2)
		// Only these ids are of use in another command.
		if e.ID != "" && (e.To != "" && e.Kind != bus.InputEntry && e.Kind != bus.NoticeEntry || e.Kind == bus.ApprovalEntry || e.Kind == bus.ApprovalClosedEntry) {
			id = "  " + plain.Line(e.ID)
		}
		text, below := l.text(e, columns(clock+name+what+id))
		out.WriteString(l.paint(faint, clock) + name + l.paint(colourOf(what), what+text) + l.paint(faint, id) + below + "\n")
	}
	return out.String()
}

func (l *logLines) paint(colour, text string) string {
	if !l.coloured || colour == "" || text == "" {
		return text
	}
	return colour + text + normal
}

// colourOf goes by the mark with which a headline begins.
func colourOf(headline string) string {
	switch mark, _, _ := strings.Cut(headline, " "); mark {
	case "!":
		return red
	case "?":
		return yellow
	case "·":
		return faint
	}
	return ""
}

// text gives what follows the headline: on its line, of which so many columns are taken, and below it.
func (l *logLines) text(e bus.Entry, taken int) (beside, below string) {
	text, separator := strings.TrimRight(e.Text, "\r\n"), ": "
	if e.Kind == bus.ToolEntry || e.Kind == bus.CreatedEntry || e.Kind == bus.HandedOverEntry {
		separator = " "
	}
	switch {
	case text == "":
		return "", ""
	case l.full && strings.Contains(text, "\n"):
		const margin = "\n          │ "
		return ":", margin + strings.ReplaceAll(plain.Text(text), "\n", margin)
	case l.full:
		return separator + plain.Text(text), ""
	case l.width > 0:
		return separator + plain.Shorten(plain.Line(text), max(leastExcerpt, l.width-taken-len(separator))), ""
	}
	return separator + plain.Line(text), ""
}

// withoutEchoes drops what an agent said just before the same words went to its asker, and the notice that goes with a failure or a hold.
func withoutEchoes(entries []bus.Entry) []bus.Entry {
	lastSaid := map[string]*bus.Entry{}
	for i, e := range entries {
		switch said := lastSaid[e.Mailbox]; {
		case e.Kind == bus.SaidEntry:
			lastSaid[e.Mailbox] = &entries[i]
		case said != nil && (e.Kind == bus.AnswerEntry || e.Kind == bus.ProgressEntry) && strings.TrimSpace(said.Text) == strings.TrimSpace(e.Text):
			said.Kind = ""
		case i > 0 && (e.Kind == bus.FailedEntry || e.Kind == bus.HeldEntry || e.Kind == bus.CancelledEntry) && entries[i-1].Kind == bus.NoticeEntry && entries[i-1].ReplyTo == e.ID:
			entries[i-1].Kind = ""
		}
	}
	return slices.DeleteFunc(entries, func(e bus.Entry) bool { return e.Kind == "" })
}

// headline says what an entry's agent did, or what befell it.
func headline(e bus.Entry) string {
	message := e.To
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
			return "? has a question"
		}
		return "? needs approval"
	case bus.ApprovalClosedEntry:
		outcomes := map[bus.Decision]string{bus.Allow: "approved", bus.AllowForSession: "approved for the session", bus.Deny: "denied"}
		return "? its request was " + cmp.Or(outcomes[bus.Decision(e.Status)], "closed")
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
	case bus.TurnStatus(bus.SessionPaused):
		line = "· had its turn cut short"
	}
	if used == nil {
		return line
	}
	return line + " (" + strings.Join(used, ", ") + ")"
}
