package erase

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzJSON checks that a document stays JSON, and that none of its strings keeps the text.
func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"body":"a t0k3n\n","tool":{"input":{"t0k3n":[1,"{\"k\":\"t0k3n\"}"]}}}`), "t0k3n")
	f.Fuzz(func(t *testing.T, document []byte, text string) {
		if !json.Valid(document) || !utf8.Valid(document) || !utf8.ValidString(text) || text == "" || strings.ContainsAny(text, marker(span{0, 1})+marker(span{0, 100})) {
			return
		}
		p := newPattern(text)
		erased, err := editJSON(document, true, func(_ field, s string) string { return replace(s, p.find(s)) })
		if err != nil || !json.Valid(erased) {
			t.Fatalf("it became %q: %v", erased, err)
		}
		_, _ = editJSON(erased, true, func(_ field, s string) string { // it is valid
			if strings.Contains(s, text) {
				t.Errorf("%q is left in %q", text, erased)
			}
			return s
		})
	})
}
