package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"supercode/bus"
	"supercode/cmd/supercode/plain"
	"supercode/cmd/supercode/transcript"
)

// row is the cells of an item.
type row struct {
	id    string
	voice transcript.Voice
	cells []string
}

// table is a section as text.
type table struct {
	title, empty string
	heading      []string
	rows         []row
}

func (t *top) View() tea.View {
	var editor *editor
	if t.writing != nil {
		editor = t.writing.editor
	}
	footer := t.footer()
	if r := t.reading; r != nil {
		body, more := r.page.rows(t.readingSize())
		title := r.title
		if more {
			title += ", more below"
		}
		return t.screen(append([]string{t.header(), t.rule(title)}, body...), footer, editor)
	}
	tables := [sectionCount]table{t.peerTable(), t.problemTable(), t.mailTable()}
	body := []string{t.header()}
	for i, room := range share(t.height-len(footer)-2-len(tables), tables) {
		body = append(body, t.draw(section(i), tables[i], room)...)
	}
	return t.screen(body, footer, editor)
}

func (t *top) readingSize() size { return size{t.width, max(t.height-2-len(t.footer()), 0)} }

// share deals out rows in turn, so that a long section crowds out no other.
func share(rows int, tables [sectionCount]table) (room [sectionCount]int) {
	for dealt := true; dealt; {
		dealt = false
		for i, table := range tables {
			if rows > 0 && room[i] < max(len(table.rows), 1) {
				room[i], rows, dealt = room[i]+1, rows-1, true
			}
		}
	}
	return room
}

func (t *top) draw(in section, table table, room int) []string {
	at := slices.IndexFunc(table.rows, func(r row) bool { return t.selected == item{in, r.id} })
	first := max(min(at-room/2, len(table.rows)-room), 0)
	shown := table.rows[first:min(first+room, len(table.rows))]
	if len(shown) < len(table.rows) {
		table.title += fmt.Sprintf(" %d-%d of %d", first+1, first+len(shown), len(table.rows))
	}
	lines := []string{t.rule(table.title)}
	if len(table.rows) == 0 {
		return append(lines, faint("  "+table.empty))
	}
	cells := [][]string{table.heading}
	for _, r := range shown {
		cells = append(cells, r.cells)
	}
	aligned := align(cells, t.width)
	if table.heading != nil {
		lines = append(lines, faint("  "+aligned[0]))
	}
	for i, r := range shown {
		if text := aligned[i+1]; first+i == at {
			lines = append(lines, bold("› ")+paint(r.voice, bold(text)))
		} else {
			lines = append(lines, "  "+paint(r.voice, text))
		}
	}
	return lines
}

// align pads cells into columns. None but the last is wider than a quarter of the screen.
func align(table [][]string, width int) []string {
	widths := map[int]int{}
	for _, cells := range table {
		for i := range cells {
			cells[i] = plain.Line(bus.Clip(cells[i], 4*width))
			widths[i] = min(max(widths[i], ansi.StringWidth(cells[i])), width/4)
		}
	}
	lines := make([]string, len(table))
	for n, cells := range table {
		for i := range len(cells) - 1 {
			lines[n] += fit(cells[i], widths[i]) + "  "
		}
		if len(cells) > 0 {
			lines[n] += cells[len(cells)-1]
		}
	}
	return lines
}

func (t *top) peerTable() table {
	table := table{title: "Who", heading: []string{"NAME", "HARNESS", "STATE", "DOOR", "UNREAD", "HELD", "TOKENS"}}
	wide := t.width >= 100
	if wide {
		table.heading = append(table.heading, "SINCE", "CONTEXT", "BRANCH", "DOING, OR DIRECTORY")
	}
	for _, p := range t.peers {
		name, state := plain.TreeName(p), string(p.State)
		voice := map[bus.Activity]transcript.Voice{bus.SessionBusy: transcript.Tool, bus.SessionWaiting: transcript.Request, bus.SessionPaused: transcript.Request, bus.SessionStopped: transcript.Aside}[p.State]
		if p.Machine != "" && !strings.Contains(name, "@") {
			name += "@" + p.Machine
		}
		if p.Stale {
			state, voice = "stale", transcript.Aside
		} else if p.Harness == "" {
			state = "mailbox"
		}
		cells := []string{name, p.Harness, state, string(p.Door), plain.Count(int64(p.Unread)), plain.Count(int64(p.Held)), plain.Count(p.Tokens.Total())}
		if wide {
			cells = append(cells, clock(p.Since), plain.Share(p.Context), p.Branch, cmp.Or(p.Doing, p.Cwd))
		}
		table.rows = append(table.rows, row{p.Address, voice, cells})
	}
	return table
}

func (t *top) problemTable() table {
	table := table{title: "Status", empty: "Nothing is stuck."}
	for _, p := range t.problems {
		age, voice := plain.Age(p.Since), transcript.Agent
		if time.Since(p.Since) < time.Minute {
			age = "<1m"
		}
		if p.NeedsOwner {
			voice = transcript.Request
		}
		table.rows = append(table.rows, row{p.ID, voice, []string{age, plain.Words(p.Kind), p.Agent, p.Reason}})
	}
	return table
}

func (t *top) mailTable() table {
	table := table{title: "Mail", empty: "No recent mail. Select an agent and press m to send some."}
	for _, m := range t.mail {
		voice := map[bus.State]transcript.Voice{bus.Held: transcript.Request, bus.MailFailed: transcript.Trouble}[m.State]
		table.rows = append(table.rows, row{m.ID, voice, []string{clock(m.CreatedAt), m.FromName, "→ " + m.ToName, string(m.State), cmp.Or(m.Subject, m.Body)}})
	}
	return table
}

// clock gives a moment in a form that stays true without a redraw.
func clock(at time.Time) string {
	if time.Since(at) > 20*time.Hour {
		return at.Local().Format("Jan 2")
	}
	return at.Local().Format("15:04")
}

func (t *top) header() string {
	left := bold("supercode top") + "  " + faint(plain.Line(t.machine))
	if t.away != nil {
		return t.spread(left, paint(transcript.Trouble, "stale: waiting for the daemon"))
	}
	busy, owed := 0, 0
	for _, p := range t.peers {
		if p.State == bus.SessionBusy && !p.Stale {
			busy++
		}
	}
	for _, p := range t.problems {
		if p.NeedsOwner {
			owed++
		}
	}
	summary := fmt.Sprintf("%d busy", busy)
	if owed > 0 {
		summary += ", " + paint(transcript.Request, fmt.Sprintf("%d for you", owed))
	}
	return t.spread(left, summary)
}

func (t *top) footer() []string {
	rows := t.notice.rows(t.width)
	if w := t.writing; w != nil {
		return append(append(append(rows, t.rule(w.title)), w.rows()...), keys("enter", "send", "ctrl+j", "new line", "esc", "cancel"))
	}
	if r := t.reading; r != nil {
		var actions []string
		switch {
		case r.last != nil:
			actions = []string{"m", "reply"}
		case r.approval == nil:
		case r.approval.Kind == bus.Question:
			actions = []string{"a", "answer", "n", "deny"}
		default:
			actions = []string{"y", "approve", "s", "approve for the session", "n", "deny"}
		}
		return append(rows, t.rule(""), keys(append(actions, "↑↓", "scroll", "esc", "back")...))
	}
	about, actions := t.describe()
	if rows == nil {
		rows = []string{plain.Line(bus.Clip(about, 4*t.width))}
	}
	return append(append([]string{t.rule("")}, rows...), keys(append(actions, "↑↓", "move", "tab", "next section", "q", "quit")...))
}

// describe gives a line about the selected row, and the keys that act on it.
func (t *top) describe() (about string, actions []string) {
	if p, found := t.problem(); found {
		return "$ " + p.Remedy, []string{"enter", "open"}
	}
	if m, found := t.message(); found {
		return strings.TrimSuffix(m.ID+": "+m.Reason, ": "), []string{"enter", "read thread"}
	}
	p, _ := t.peer()
	if attachable(p) {
		actions = []string{"enter", "attach"}
	}
	about = cmp.Or(p.Reason, p.Doing, p.Description, p.Cwd, p.Address)
	if t.width < 100 && p.Branch != "" {
		about = fmt.Sprintf("[%s] %s", strings.TrimSpace(p.Branch+" "+plain.Share(p.Context)), about)
	}
	if p.Stale {
		about = fmt.Sprintf("%s is out of reach; when last heard of, this was %s", p.Machine, p.State)
	}
	return about, append(actions, "m", "mail")
}
