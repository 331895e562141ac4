package dotfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlDocument is TOML, with the place of each table and key in it.
type tomlDocument struct {
	source  string
	entries []entry
}

// entry is a table's header, or a key.
type entry struct {
	path  []string
	table bool
	// inline is true of a key inside braces, which has no lines of its own.
	inline bool
	// start and end are of its whole lines; from and to are of a key's value.
	start, end, from, to int
	key                  int // where a key begins
	plain                string
}

func parseTOML(text string) (document, error) {
	d := &tomlDocument{}
	return d, d.parse(text)
}

func (d *tomlDocument) parse(text string) error {
	if err := toml.Unmarshal([]byte(text), &struct{}{}); err != nil {
		if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := wrong.Position()
			return fmt.Errorf("line %d, column %d: %s", line, column, strings.TrimPrefix(err.Error(), "toml: "))
		}
		return err
	}
	d.source, d.entries = text, nil
	var parser unstable.Parser
	parser.Reset([]byte(text))
	var table []string
	for parser.NextExpression() {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			d.addKey(table, node, false)
		} else {
			var from, to int
			table, from, to = keyOf(nil, node)
			d.entries = append(d.entries, entry{path: table, table: true, start: d.lineStart(from), end: d.lineEnd(to)})
		}
	}
	return parser.Error()
}

func keyOf(above []string, node *unstable.Node) (path []string, from, to int) {
	path = slices.Clone(above)
	for key := node.Key(); key.Next(); {
		raw := key.Node().Raw
		if len(path) == len(above) {
			from = int(raw.Offset)
		}
		path, to = append(path, string(key.Node().Data)), int(raw.Offset+raw.Length)
	}
	return path, from, to
}

func (d *tomlDocument) addKey(above []string, node *unstable.Node, inline bool) {
	path, start, keyEnd := keyOf(above, node)
	from := len(d.source) - len(strings.TrimLeft(d.source[keyEnd:], " \t="))
	to := int(node.Raw.Offset + node.Raw.Length)
	d.entries = append(d.entries, entry{
		path: path, inline: inline, key: start, start: d.lineStart(start), end: d.lineEnd(to), from: from, to: to, plain: plainTOML(node.Value()),
	})
	if node.Value().Kind == unstable.InlineTable {
		for keys := node.Value().Children(); keys.Next(); {
			d.addKey(path, keys.Node(), true)
		}
	}
}

func plainTOML(node *unstable.Node) string {
	switch node.Kind {
	case unstable.String:
		return encode(string(node.Data))
	case unstable.Array:
		var items []string
		for children := node.Children(); children.Next(); {
			items = append(items, plainTOML(children.Node()))
		}
		return "[" + strings.Join(items, ",") + "]"
	case unstable.InlineTable:
		return ""
	}
	return string(node.Data)
}

func (d *tomlDocument) lineStart(at int) int { return strings.LastIndex(d.source[:at], "\n") + 1 }

func (d *tomlDocument) lineEnd(at int) int {
	if i := strings.Index(d.source[at:], "\n"); i >= 0 {
		return at + i + 1
	}
	return len(d.source)
}

func (d *tomlDocument) text() string { return d.source }

func (e entry) under(path []string) bool {
	return len(e.path) >= len(path) && slices.Equal(e.path[:len(path)], path)
}

func (d *tomlDocument) key(path []string) int {
	return slices.IndexFunc(d.entries, func(e entry) bool { return !e.table && slices.Equal(e.path, path) })
}

func (d *tomlDocument) get(path []string) value {
	if i := d.key(path); i >= 0 {
		e := d.entries[i]
		return value{found: true, raw: d.source[e.from:e.to], plain: e.plain}
	}
	return value{found: slices.ContainsFunc(d.entries, func(e entry) bool { return e.under(path) })}
}

func (d *tomlDocument) set(path []string, raw string) error {
	if i := d.key(path); i >= 0 {
		return d.parse(d.source[:d.entries[i].from] + raw + d.source[d.entries[i].to:])
	}
	if braces, found := d.braces(path); found {
		at, pair := braces.from+1, strings.Join(path[len(braces.path):], ".")+" = "+raw
		for _, e := range d.entries {
			if e.inline && len(e.path) > len(braces.path) && e.under(braces.path) {
				at = max(at, e.to)
			}
		}
		if at > braces.from+1 {
			pair = ", " + pair
		}
		return d.parse(d.source[:at] + pair + d.source[at:])
	}
	// A new key goes at the end of the nearest table in the registration, or in a new one at the end of the file.
	eol, depth := newline(d.source), slices.Index(path, Server)+1
	at, lines := len(d.source), "["+strings.Join(path[:depth], ".")+"]"+eol
	if d.source != "" {
		lines = eol + lines
	}
	inside := false
	for _, e := range d.entries {
		if e.table {
			if inside = len(e.path) >= depth && (entry{path: path}).under(e.path); inside {
				depth, lines = len(e.path), ""
			}
		}
		if inside && !e.inline {
			at = e.end
		}
	}
	if lines += strings.Join(path[depth:], ".") + " = " + raw; at == 0 || d.source[at-1] == '\n' {
		lines += eol
	} else {
		lines = eol + lines // the file ends with no line ending, and still will
	}
	if d.parse(d.source[:at]+lines+d.source[at:]) != nil {
		return fmt.Errorf("%s cannot be added to a table that is written with dots; give that table a [header] of its own", strings.Join(path, "."))
	}
	return nil
}

// braces finds the innermost table above path that is written with braces.
func (d *tomlDocument) braces(path []string) (entry, bool) {
	for _, e := range slices.Backward(d.entries) {
		if !e.table && d.source[e.from] == '{' && len(e.path) < len(path) && (entry{path: path}).under(e.path) {
			return e, true
		}
	}
	return entry{}, false
}

// removeInline takes out the keys under path that are in braces above it, each with a comma.
func (d *tomlDocument) removeInline(path []string) {
	for {
		i := slices.IndexFunc(d.entries, func(e entry) bool { return e.under(path) })
		if i < 0 || !d.entries[i].inline {
			return
		}
		above, below := d.source[:d.entries[i].key], d.source[d.entries[i].to:]
		if kept, cut := strings.CutSuffix(strings.TrimRight(above, " \t"), ","); cut {
			above = kept
		} else if kept, cut := strings.CutPrefix(strings.TrimLeft(below, " \t"), ","); cut {
			below = strings.TrimLeft(kept, " \t")
		}
		if d.parse(above+below) != nil {
			return
		}
	}
}

func (d *tomlDocument) remove(path []string) {
	d.removeInline(path)
	text, eol := d.source, newline(d.source)
	for _, e := range slices.Backward(d.entries) {
		if e.inline || !e.under(path) {
			continue
		}
		above, below := text[:e.start], text[e.end:]
		if e.table && strings.HasSuffix("\n"+above, "\n"+eol) {
			above = strings.TrimSuffix(above, eol)
		}
		text = above + below
	}
	if !strings.HasSuffix(d.source, "\n") {
		text = strings.TrimSuffix(text, eol)
	}
	_ = d.parse(text) // whole lines went, with all that was below them
}
