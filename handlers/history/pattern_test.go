package history

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"supercode/bus"
	"supercode/scripts/lab/must"
)

func TestNoMatchIsPassedOverUndecoded(t *testing.T) {
	letters := []string{"a", "B", "ab", "É", "é", `"`, "\n", "<", "\u2028", " ", "/", "\x7f"}
	texts := rapid.SliceOfN(rapid.SampledFrom(append(letters, "A", "b", `\`)), 0, 8)
	expressions := rapid.SliceOfN(rapid.SampledFrom(append(letters, `\\`, "|", "(a|B)", "(?i)", "?", "+", "*", ".", "^", "[ab]", "{2}", `\s`, `\W`, `\b`, "$")), 1, 4)
	rapid.Check(t, func(t *rapid.T) {
		p, err := compilePattern(strings.Join(expressions.Draw(t, "expression"), ""))
		for _, pieces := range rapid.SliceOfN(texts, 50, 50).Draw(t, "texts") {
			text := strings.Join(pieces, "")
			if _, found := p.find(text); err == nil && found && !p.mayMatch(must.Have(bus.Encode(text))) {
				t.Fatalf("%q matches %q, which is passed over", p, text)
			}
		}
	})
	for _, expression := range []string{"needle", "(?i)NEEDLE", `pin|need+le\d`, `^[#%]\d`, `\w\s\d`} {
		if must.Get(compilePattern(expression))(t).mayMatch([]byte(`{"body":"hay"}`)) {
			t.Errorf("%s has hay decoded", expression)
		}
	}
}

func TestAnExcerptShowsItsMatch(t *testing.T) {
	p := must.Get(compilePattern("needle"))(t)
	for text, want := range map[string]string{
		"a  needle\nhere":                                       "a needle here",
		"hay hay hay\nhay hay\nthe needle":                      "…the needle",
		strings.Repeat("häy ", 50) + "needle and more and more": "…häy needle and more an…",
		"needle" + strings.Repeat("é", 5000):                    "needle" + strings.Repeat("é", 17) + "…",
	} {
		match, _ := p.find(text)
		if got := excerpt(text, match, 24); got != want || utf8.RuneCountInString(got) > 24 {
			t.Errorf("%.40q gives %q, not %q", text, got, want)
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add(`(?i)need+le|"pin"`, "hay\nand a NEEDLE in it")
	f.Fuzz(func(t *testing.T, expression, text string) {
		p, err := compilePattern(expression)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		match, found := p.find(text)
		if found && !p.mayMatch(must.Have(bus.Encode(text))) {
			t.Error("a match is passed over")
		}
		if got := excerpt(text, match, 24); utf8.RuneCountInString(got) > 24 || strings.Contains(got, "\n") {
			t.Errorf("the excerpt is %q", got)
		}
	})
}
