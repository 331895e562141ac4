// Package plain keeps other people's text from acting on a terminal, and spells
// out times and amounts for a reader.
package plain

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"supercode/bus"
)

// Text makes visible every character that a terminal would obey, except
// newlines and tabs. A carriage return before a newline is dropped.
func Text(text string) string { return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t") }

// Line is Text for one line or one cell of a table: all white space becomes single spaces.
func Line(text string) string { return escape(bus.OneLine(text), "") }

// JSON escapes the characters that JSON allows in a string but a terminal would obey.
func JSON(encoded []byte) []byte {
	out := make([]byte, 0, len(encoded))
	for _, r := range string(encoded) {
		if r >= 0x7f && obeyed(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

func escape(text, keep string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		switch {
		case !obeyed(r) || strings.ContainsRune(keep, r):
			out.WriteRune(r)
		case r < 0x100:
			fmt.Fprintf(&out, `\x%02x`, r)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// obeyed is true of the control characters, and of those that reorder the text after them.
func obeyed(r rune) bool {
	return unicode.IsControl(r) || r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069
}

// Shorten cuts text to at most limit characters.
func Shorten(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return fmt.Sprintf("%.*s…", limit-1, text)
}

// Age gives the time since then in its largest unit, such as "3m", or "" for the zero time.
func Age(then time.Time) string {
	switch age := max(0, time.Since(then)); {
	case then.IsZero():
		return ""
	case age < time.Minute:
		return fmt.Sprintf("%ds", age/time.Second)
	case age < time.Hour:
		return fmt.Sprintf("%dm", age/time.Minute)
	case age < 48*time.Hour:
		return fmt.Sprintf("%dh", age/time.Hour)
	default:
		return fmt.Sprintf("%dd", age/(24*time.Hour))
	}
}

// Count gives an amount briefly, such as "12.3k", or "" for none.
func Count(n int64) string {
	switch {
	case n == 0:
		return ""
	case n < 1000:
		return fmt.Sprint(n)
	case n < 999_950:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	default:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	}
}

// Indent lays JSON out for a reader, and gives anything else as it is.
func Indent(detail json.RawMessage) string {
	var text bytes.Buffer
	if json.Indent(&text, detail, "", "  ") != nil {
		return string(detail)
	}
	return text.String()
}

// Words spells the name of a kind, such as failed_turn, with spaces.
func Words[Kind ~string](kind Kind) string { return strings.ReplaceAll(string(kind), "_", " ") }
