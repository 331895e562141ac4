package view

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"supercode/bus"
	"supercode/bus/client"
)

// top is the dashboard.
type top struct {
	ctx  context.Context
	line client.Line
	size
	board
	away   error
	notice notice

	// selected stays on its row however the board changes, so that a key never lands on another.
	selected item
	reading  *reading // what is open over the board
	writing  *writing
	ageing   bool // a redraw is set for when an age changes

	// top quits for one of these, or for good.
	attachTo string
	err      error
}

// section is a part of the board.
type section int

const (
	peerSection section = iota
	problemSection
	mailSection
	sectionCount
)

// item is a row of the board.
type item struct {
	section section
	id      string
}

// aged says that an age on the screen is out of date.
type aged struct{}

func showTop(ctx context.Context, line client.Line) error {
	t, watcher := &top{ctx: ctx, line: line}, newWatcher(line)
	for {
		if err := run(ctx, t, watcher.watch); err != nil {
			return err
		}
		if t.attachTo == "" || ctx.Err() != nil {
			return t.err
		}
		if err := showAttach(ctx, line, t.attachTo, false); err != nil {
			t.notice = failure(err)
		}
		t.attachTo, t.ageing = "", false
	}
}

func (t *top) Init() tea.Cmd { return nil }

func (t *top) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		t.size = size{msg.Width, msg.Height}
		if t.writing != nil {
			t.writing.SetWidth(t.width)
		}
	case board:
		was := slices.Index(t.items(), t.selected)
		t.board, t.away = msg, nil
		if items := t.items(); !slices.Contains(items, t.selected) {
			t.choose(items, min(was, len(items)-1))
		}
		return t, tea.Batch(t.age(), t.reread())
	case aged:
		t.ageing = false
		return t, t.age()
	case away:
		t.away = msg.err
	case fatal:
		t.err = msg.err
		return t, tea.Quit
	case func(*top) tea.Cmd:
		return t, msg(t)
	case tea.KeyPressMsg:
		return t, t.press(msg)
	case tea.PasteMsg:
		if t.writing != nil {
			return t, t.writing.update(msg)
		}
	}
	return t, nil
}

// age sets one redraw for the moment when the age of a problem next changes.
func (t *top) age() tea.Cmd {
	if t.ageing || len(t.problems) == 0 {
		return nil
	}
	next := time.Minute
	for _, p := range t.problems {
		next = min(next, time.Minute-time.Since(p.Since)%time.Minute)
	}
	t.ageing = true
	return tea.Tick(max(next, time.Second), func(time.Time) tea.Msg { return aged{} })
}

func (t *top) items() (items []item) {
	for _, p := range t.peers {
		items = append(items, item{peerSection, p.Address})
	}
	for _, p := range t.problems {
		items = append(items, item{problemSection, p.ID})
	}
	for _, m := range t.mail {
		items = append(items, item{mailSection, m.ID})
	}
	return items
}

func (t *top) choose(items []item, i int) {
	if len(items) > 0 {
		t.selected = items[max(min(i, len(items)-1), 0)]
	}
}

// find gives the selected row, if it is one of those.
func find[Row any](t *top, in section, rows []Row, id func(Row) string) (row Row, found bool) {
	i := slices.IndexFunc(rows, func(row Row) bool { return t.selected == item{in, id(row)} })
	if i < 0 {
		return row, false
	}
	return rows[i], true
}

func (t *top) peer() (bus.Peer, bool) {
	return find(t, peerSection, t.peers, func(p bus.Peer) string { return p.Address })
}

func (t *top) problem() (bus.Problem, bool) {
	return find(t, problemSection, t.problems, func(p bus.Problem) string { return p.ID })
}

func (t *top) message() (bus.Report, bool) {
	return find(t, mailSection, t.mail, func(m bus.Report) string { return m.ID })
}

func (t *top) press(msg tea.KeyPressMsg) tea.Cmd {
	key := msg.String()
	t.notice = notice{}
	switch {
	case t.writing != nil:
		return t.write(msg)
	case key == "ctrl+c":
		return tea.Quit
	case t.reading != nil:
		return t.read(key)
	}
	items := t.items()
	at := slices.Index(items, t.selected)
	switch key {
	case "q":
		return tea.Quit
	case "up", "k":
		t.choose(items, at-1)
	case "down", "j":
		t.choose(items, at+1)
	case "pgup":
		t.choose(items, at-t.height/3)
	case "pgdown":
		t.choose(items, at+t.height/3)
	case "tab":
		t.choose(items, slices.IndexFunc(items, func(i item) bool { return i.section > t.selected.section }))
	case "m":
		if peer, found := t.peer(); found {
			t.compose("mail to "+peer.Name, func(text string) tea.Cmd { return t.send(bus.Send{To: peer.Address, Body: text}) })
		}
	case "enter":
		return t.open()
	}
	return nil
}

func attachable(p bus.Peer) bool { return p.Door == bus.RuntimeDoor && p.Machine == "" }

func (t *top) open() tea.Cmd {
	if peer, found := t.peer(); found && attachable(peer) {
		t.attachTo = peer.Address
		return tea.Quit
	} else if found {
		t.notice = notice{peer.Name + " is not hosted here, so it cannot be attached; m sends it mail.", true}
		return nil
	}
	problem, found := t.problem()
	switch {
	case bus.IsMessageID(t.selected.id):
		t.reading = &reading{title: "thread of " + t.selected.id, message: t.selected.id}
		return t.reread()
	case found:
		return t.openProblem(problem)
	}
	return nil
}
