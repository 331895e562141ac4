package view

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"supercode/bus"
	"supercode/cmd/supercode/transcript"
)

// longLine is where a line is broken for good, so that drawing its end never costs more.
const longLine = 4096

// line is one line of a transcript, before it is wrapped.
type line struct {
	voice        transcript.Voice
	margin, text string
}

func (l line) rows(width int) []string {
	text := strings.ReplaceAll(l.text, "\t", "    ")
	rows := strings.Split(ansi.Wrap(text, max(width-ansi.StringWidth(l.margin), 1), ""), "\n")
	margin := l.margin
	for i, row := range rows {
		rows[i] = paint(l.voice, margin+row)
		if margin == "• " || margin == "· " || margin == "$ " { // these mark an item, where the others mark a voice
			margin = "  "
		}
	}
	return rows
}

// place is a row of a wrapped line.
type place struct{ line, row int }

// page is a transcript.Page that scrolls. It wraps only what it shows.
type page struct {
	lines []line
	// top is the first row shown, or nil while the page follows its end.
	top *place
}

func (p *page) Line(voice transcript.Voice, margin, text string) {
	p.lines = append(p.lines, line{voice: voice, margin: margin})
	p.Extend(text)
}

func (p *page) Extend(text string) {
	for {
		last := &p.lines[len(p.lines)-1]
		piece := bus.Clip(text, longLine-len(last.text))
		last.text, text = last.text+piece, text[len(piece):]
		if text == "" {
			return
		}
		p.lines = append(p.lines, line{voice: last.voice, margin: last.margin})
	}
}

// trim forgets all but the last lines, once there are twice as many and nobody reads the earlier ones.
func (p *page) trim(keep int) {
	if p.top == nil && len(p.lines) > 2*keep {
		p.lines = slices.Clone(p.lines[len(p.lines)-keep:])
	}
}

// move gives the place that many rows on, or back.
func (p *page) move(at place, rows, width int) place {
	for at.row += rows; at.row < 0 && at.line > 0; {
		at.line--
		at.row += len(p.lines[at.line].rows(width))
	}
	for at.line < len(p.lines) && at.row >= len(p.lines[at.line].rows(width)) {
		at.row -= len(p.lines[at.line].rows(width))
		at.line++
	}
	return place{at.line, max(at.row, 0)}
}

// end is the first row of the last screenful.
func (p *page) end(s size) place { return p.move(place{line: len(p.lines)}, -s.height, s.width) }

// first is the first row shown, and says whether more follows the last.
func (p *page) first(s size) (_ place, more bool) {
	end := p.end(s)
	if p.top == nil || p.top.line > end.line || p.top.line == end.line && p.top.row >= end.row {
		return end, false
	}
	return *p.top, true
}

func (p *page) scroll(rows int, s size) {
	first, _ := p.first(s)
	p.top = new(p.move(first, rows, s.width))
	if _, more := p.first(s); !more {
		p.top = nil
	}
}

// press scrolls if that is what the key does. Arrows do unless an editor needs them.
func (p *page) press(key string, s size, arrows bool) bool {
	switch {
	case key == "pgup":
		p.scroll(-max(s.height-1, 1), s)
	case key == "pgdown":
		p.scroll(max(s.height-1, 1), s)
	case key == "up" && arrows:
		p.scroll(-1, s)
	case key == "down" && arrows:
		p.scroll(1, s)
	default:
		return false
	}
	return true
}

func (p *page) rows(s size) (rows []string, more bool) {
	at, more := p.first(s)
	for i := at.line; i < len(p.lines) && len(rows) < at.row+s.height; i++ {
		rows = append(rows, p.lines[i].rows(s.width)...)
	}
	return rows[min(at.row, len(rows)):min(at.row+s.height, len(rows))], more
}
