// Package dotfile changes single values in other programs' configuration files,
// and takes them out again. Every other byte of a file stays as it was.
package dotfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"supercode/bus"
)

// Server is the name under which supercode is registered. All that is below a key of this name is its own.
const Server = "supercode"

// Setting is one value that a file should hold.
type Setting struct {
	Path  []string `json:"path"`
	Value string   `json:"value"` // compact JSON
	// Item makes Value one element of the list at Path.
	Item bool `json:"item,omitempty"`
	// Rest is the key that stands for all others in Value's table. A file may give that key's value in place of the table.
	Rest string `json:"rest,omitempty"`
}

// Set gives the Setting of a value at a dotted path.
func Set[T string | bool | []string](path string, value T) Setting {
	return Setting{Path: strings.Split(path, "."), Value: encode(value)}
}

// Add gives the Setting of one element of the list at a dotted path.
func Add(path, item string) Setting {
	s := Set(path, item)
	s.Item = true
	return s
}

func encode[T string | bool | []string](value T) string {
	text, _ := bus.Encode(value) // these always encode
	return string(text)
}

func (s Setting) String() string {
	if s.Item {
		return strings.Join(s.Path, ".") + " += " + s.Value
	}
	return strings.Join(s.Path, ".") + " = " + s.Value
}

// Change is a Setting that was made, with what it takes to undo it.
type Change struct {
	Setting
	// Former is the value that it replaced, as the file spelled it.
	Former string `json:"former,omitempty"`
	// Spread is the value that stood in place of its table, and was moved to Rest.
	Spread string `json:"spread,omitempty"`
	// Had counts the elements of Path that were there before.
	Had int `json:"had"`
	// Empty is how the last of those was spelled, if it had nothing in it.
	Empty string `json:"empty,omitempty"`
}

// value is what a document holds at a path.
type value struct {
	found bool
	raw   string // as the file spells it
	plain string // as compact JSON; empty for a table
	empty bool   // it is a table or a list with nothing in it, not even a comment
}

// document is the parsed text of a file.
type document interface {
	get(path []string) value
	// set replaces or adds a value, and makes the tables above it.
	set(path []string, raw string) error
	remove(path []string)
	text() string
}

// list is a document with lists that can be changed in place.
type list interface {
	push(path []string, item string) error
	pull(path []string, item string)
}

// apply makes a setting, and gives nil if the document had it.
func apply(d document, s Setting) (*Change, error) {
	change := &Change{Setting: s, Had: len(s.Path)}
	for change.Had > 0 && !d.get(s.Path[:change.Had]).found {
		change.Had--
	}
	there, whole := d.get(s.Path[:change.Had]), change.Had == len(s.Path)
	switch {
	case whole && s.Item && holds(there, s.Value):
		return nil, nil
	case !s.Item && there.plain == s.Value: // a value in place of a table stands for all its keys
		return nil, nil
	case whole && !s.Item:
		change.Former = there.raw
	case there.empty:
		change.Empty = there.raw
	case s.Rest != "" && change.Had == len(s.Path)-1 && strings.HasPrefix(there.plain, `"`):
		change.Spread = there.raw
		if err := errors.Join(d.set(s.Path[:change.Had], "{}"), d.set(change.rest(), there.raw)); err != nil {
			return nil, err
		}
	}
	if !s.Item {
		return change, d.set(s.Path, s.Value)
	}
	lists, ok := d.(list)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	return change, lists.push(s.Path, s.Value)
}

func (c Change) rest() []string { return slices.Concat(c.Path[:c.Had], []string{c.Rest}) }

// gather puts a value that was spread back in place of its table, unless that has gained other keys.
func gather(d document, c Change) error {
	rest := d.get(c.rest())
	if !rest.found || strings.Join(strings.Fields(d.get(c.Path[:c.Had]).raw), "") != "{"+encode(c.Rest)+":"+rest.raw+"}" {
		return nil
	}
	return d.set(c.Path[:c.Had], rest.raw)
}

func holds(v value, item string) bool {
	var items []json.RawMessage
	return json.Unmarshal([]byte(v.plain), &items) == nil && slices.ContainsFunc(items, func(it json.RawMessage) bool { return string(it) == item })
}

// revert undoes a change. A value that somebody has altered since is theirs, unless it is in a registration that the change began.
func revert(d document, c Change) error {
	path, now := c.Path, d.get(c.Path)
	lists, hasLists := d.(list)
	switch own := slices.Index(path, Server); {
	case own >= c.Had:
		path = path[:own+1]
		d.remove(path)
	case c.Item && hasLists:
		lists.pull(path, c.Value)
	case now.plain != c.Value:
		return nil
	case c.Former != "":
		return d.set(path, c.Former)
	default:
		d.remove(path)
	}
	for n := len(path); n > c.Had; n-- {
		if d.get(path[:n]).empty {
			d.remove(path[:n])
		}
	}
	if c.Spread != "" {
		return gather(d, c)
	}
	if c.Empty != "" && d.get(path[:c.Had]).empty {
		return d.set(path[:c.Had], c.Empty)
	}
	return nil
}

func notA(kind string, path []string) error {
	if len(path) == 0 {
		return fmt.Errorf("it is not %s", kind)
	}
	return fmt.Errorf("%s is not %s", strings.Join(path, "."), kind)
}

// newline gives the line ending that text uses.
func newline(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}
