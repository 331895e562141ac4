package history

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"supercode/bus"
)

// pattern is a query's Grep. A nil pattern matches everything.
type pattern struct {
	*regexp.Regexp
	// words, if there are any, are such that each match holds one of them. JSON spells them as they are.
	words []word
	// lowered is room for a record in lower case.
	lowered []byte
	// encoded stands in for words, if the expression requires none.
	encoded *regexp.Regexp
}

type word struct {
	text    []byte
	anyCase bool // text is in lower case
}

func compilePattern(text string) (*pattern, error) {
	if text == "" {
		return nil, nil
	}
	if len(text) > bus.MaxPattern {
		return nil, bus.Errorf(bus.Invalid, "the pattern is over the limit of %d bytes", bus.MaxPattern)
	}
	// As in grep, ^ and $ are the ends of a line.
	tree, err := syntax.Parse(text, syntax.Perl&^syntax.OneLine)
	if err != nil {
		return nil, bus.Errorf(bus.Invalid, "--grep takes a regular expression (%v); put \\ before each of %s that is meant as itself", err, `.*+?()[]{}|^$\`)
	}
	expression, err := regexp.Compile("(?m)" + text)
	p := &pattern{Regexp: expression, words: requiredWords(tree)}
	if p.words == nil {
		p.encoded, _ = encodedForm(tree) // without it, every record is decoded
	}
	return p, err
}

// requiredWords gives words of which every match holds one, or nil if it knows none.
func requiredWords(re *syntax.Regexp) (words []word) {
	switch re.Op {
	case syntax.OpLiteral:
		anyCase := re.Flags&syntax.FoldCase != 0
		var longest string
		for piece := range strings.FieldsFuncSeq(string(re.Rune), func(r rune) bool {
			return isEscapable(r) || anyCase && r >= utf8.RuneSelf
		}) {
			if len(piece) > len(longest) {
				longest = piece
			}
		}
		if anyCase {
			longest = strings.ToLower(longest)
		}
		if longest != "" {
			return []word{{[]byte(longest), anyCase}}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return requiredWords(re.Sub[0])
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if others := requiredWords(part); shortest(others) > shortest(words) {
				words = others
			}
		}
	case syntax.OpAlternate:
		for _, choice := range re.Sub {
			others := requiredWords(choice)
			if others == nil {
				return nil
			}
			words = append(words, others...)
		}
	}
	return words
}

func shortest(words []word) int {
	if words == nil {
		return 0
	}
	return len(slices.MinFunc(words, func(a, b word) int { return len(a.text) - len(b.text) }).text)
}

// mayMatch is false of an encoded record only if none of its strings matches.
func (p *pattern) mayMatch(data []byte) bool {
	if p == nil || p.words == nil {
		return p == nil || p.encoded == nil || p.encoded.Match(data)
	}
	p.lowered = p.lowered[:0]
	for _, w := range p.words {
		if w.anyCase && len(p.lowered) == 0 {
			p.lower(data)
		}
		if w.anyCase && bytes.Contains(p.lowered, w.text) || !w.anyCase && bytes.Contains(data, w.text) {
			return true
		}
	}
	return false
}

// lower is bytes.ToLower for ASCII alone, and without its garbage.
func (p *pattern) lower(data []byte) {
	p.lowered = append(p.lowered, data...)
	for i, c := range p.lowered {
		if c-'A' < 26 {
			p.lowered[i] = c + 'a' - 'A'
		}
	}
}

// span is a range of a text's bytes.
type span struct{ start, end int }

// find gives the first match. An empty text has none, whatever the expression.
func (p *pattern) find(text string) (span, bool) {
	if p == nil {
		return span{}, true
	}
	match := p.FindStringIndex(text)
	if match == nil || text == "" {
		return span{}, false
	}
	return span{match[0], match[1]}, true
}

// excerpt gives text as one line of at most width characters, in which the match begins.
func excerpt(text string, match span, width int) string {
	const ellipsis = "…"
	lead := ""
	if match.end > width*2/3 {
		// The match's own line is enough, and of a long one the last words before it.
		start := strings.LastIndexByte(text[:match.start], '\n') + 1
		if near := len(bus.Clip(text, max(0, match.start-width/4))); near > start {
			start = near + strings.IndexByte(text[near:match.start], ' ') + 1
		}
		if start > 0 {
			lead, text = ellipsis, text[start:]
		}
	}
	line, length := []string{}, utf8.RuneCountInString(lead)-1
	for field := range strings.FieldsSeq(text) {
		line, length = append(line, field), length+1+utf8.RuneCountInString(field)
		if length > width {
			whole := []rune(bus.Clip(lead+strings.Join(line, " "), utf8.UTFMax*(width+1)))
			return string(whole[:width-1]) + ellipsis
		}
	}
	return lead + strings.Join(line, " ")
}
