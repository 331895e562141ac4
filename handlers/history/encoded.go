package history

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// escapable are the printable characters that JSON may hold as an escape. So may it every control character.
const escapable = "\"\\<>&\u2028\u2029\ufffd"

func isEscapable(r rune) bool { return r < ' ' || strings.ContainsRune(escapable, r) }

// encodedForm gives an expression that matches a record wherever re matches one of its strings, and some others.
func encodedForm(re *syntax.Regexp) (*regexp.Regexp, error) {
	escape, _ := syntax.Parse(`\\(?:u....|.)`, syntax.Perl) // it is valid
	return regexp.Compile(widen(re, escape).String())
}

// widen drops the anchors of re, and lets an escape stand for each character that may be written as one.
func widen(re, escape *syntax.Regexp) *syntax.Regexp {
	wide := *re
	wide.Sub = nil
	orEscape := &syntax.Regexp{Op: syntax.OpAlternate, Sub: []*syntax.Regexp{re, escape}}
	switch re.Op {
	case syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return &syntax.Regexp{Op: syntax.OpEmptyMatch}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return orEscape
	case syntax.OpCharClass:
		for span := range slices.Chunk(re.Rune, 2) {
			if span[0] < ' ' || strings.ContainsFunc(escapable, func(r rune) bool { return span[0] <= r && r <= span[1] }) {
				return orEscape
			}
		}
	case syntax.OpLiteral:
		wide = syntax.Regexp{Op: syntax.OpConcat}
		for _, r := range re.Rune {
			one := &syntax.Regexp{Op: syntax.OpLiteral, Flags: re.Flags, Rune: []rune{r}}
			if isEscapable(r) {
				one = &syntax.Regexp{Op: syntax.OpAlternate, Sub: []*syntax.Regexp{one, escape}}
			}
			wide.Sub = append(wide.Sub, one)
		}
	default:
		for _, part := range re.Sub {
			wide.Sub = append(wide.Sub, widen(part, escape))
		}
	}
	return &wide
}
