package erase

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"supercode/bus"
)

const (
	// distinct is the length from which text is taken not to recur by chance.
	distinct = 16
	// pieceSize is the unit in which part of a long text is recognised.
	pieceSize = 64
	// filler stands for each byte of what is too short for bus.Erased, or must keep its length.
	filler = "*"
)

// span is the bytes of a string from start up to end.
type span struct{ start, end int }

// pattern finds one text, in the forms that programs give it.
type pattern struct {
	text  string
	forms []string // the text as it is, and quoted once or twice
	// clue is a stretch that every form has as it is, however it is encoded. A record without it needs no parsing.
	clue []byte
	// wholeWords has it match only between the ends of words.
	wholeWords bool
	pieces     map[string]int // the offsets of the text's pieces, once they are needed
}

func newPattern(text string) *pattern {
	forms := []string{text}
	for range 2 {
		for _, form := range slices.Clone(forms) {
			forms = append(forms, quotings(form)...)
		}
		slices.Sort(forms)
		forms = slices.Compact(forms)
	}
	plain := strings.FieldsFunc(text[:min(len(text), distinct)], func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\/<>&'`, r) })
	clue := slices.MaxFunc(append(plain, ""), func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	return &pattern{text: text, forms: forms, clue: []byte(clue)}
}

// quotings gives text as it stands between the quotes of JSON, with and without escapes for HTML, and of Go.
func quotings(text string) []string {
	plain, _ := bus.Encode(text) // a string always encodes
	forHTML, _ := json.Marshal(text)
	quoted := []string{string(plain), string(forHTML), strconv.Quote(text)}
	for i, q := range quoted {
		quoted[i] = q[1 : len(q)-1]
	}
	return quoted
}

// findWhole gives every place at which s has the whole text.
func (p *pattern) findWhole(s string) (found []span) {
	for _, form := range p.forms {
		for at := 0; ; {
			i := strings.Index(s[at:], form)
			if i < 0 {
				break
			}
			start := at + i
			at = start + len(form)
			if !p.wholeWords || betweenWords(s, start) && betweenWords(s, at) {
				found = append(found, span{start, at})
			}
		}
	}
	return found
}

func betweenWords(s string, at int) bool {
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return !inWord(utf8.DecodeLastRuneInString(s[:at])) || !inWord(utf8.DecodeRuneInString(s[at:]))
}

// find is findWhole, and the places at which s has the text's start and is then cut short, as a preview is.
func (p *pattern) find(s string) []span {
	found := p.findWhole(s)
	for at := 0; len(p.text) > distinct; {
		i := strings.Index(s[at:], p.text[:distinct])
		if i < 0 {
			break
		}
		start := at + i
		at = start + commonPrefix(s[start:], p.text)
		if rest := s[at:]; rest == "" || strings.HasPrefix(rest, "…") || strings.HasPrefix(rest, "\n[") {
			found = append(found, span{start, at})
		}
	}
	return found
}

// findParts gives the places at which s has any long stretch of the text, as it does when a message is read in parts.
func (p *pattern) findParts(s string) (found []span) {
	if p.pieces == nil {
		p.pieces = map[string]int{}
		for at := len(p.text)/pieceSize*pieceSize - pieceSize; at >= 0; at -= pieceSize {
			p.pieces[p.text[at:at+pieceSize]] = at
		}
	}
	for at, done := 0, 0; at+pieceSize <= len(s); at++ {
		offset, isPiece := p.pieces[s[at:at+pieceSize]]
		if !isPiece {
			continue
		}
		start, end := at, at+commonPrefix(s[at:], p.text[offset:])
		for ; start > done && offset > 0 && s[start-1] == p.text[offset-1]; offset-- {
			start--
		}
		found = append(found, span{start, end})
		at, done = end-1, end
	}
	return found
}

func commonPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// merge sorts the spans of s, widens them to whole characters, and joins those that touch.
func merge(s string, spans []span) (merged []span) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for _, next := range spans {
		for next.start > 0 && !utf8.RuneStart(s[next.start]) {
			next.start--
		}
		for next.end < len(s) && !utf8.RuneStart(s[next.end]) {
			next.end++
		}
		if last := len(merged) - 1; last >= 0 && next.start <= merged[last].end {
			merged[last].end = max(merged[last].end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// marker is never longer than what it stands for, so that nothing outgrows its limit.
func marker(erased span) string {
	if length := erased.end - erased.start; length < len(bus.Erased) {
		return strings.Repeat(filler, length)
	}
	return bus.Erased
}

// replace puts a marker in place of each span of s.
func replace(s string, spans []span) string {
	var out strings.Builder
	at := 0
	for _, erased := range merge(s, spans) {
		out.WriteString(s[at:erased.start] + marker(erased))
		at = erased.end
	}
	return out.String() + s[at:]
}
