package dotfile

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const space = " \t\r\n"

// jsonDocument is JSON, with its comments and its layout.
type jsonDocument struct {
	root hujson.Value
	// eol and indent are the file's own. Both are empty if it is all on one line.
	eol, indent string
}

func parseJSON(text string, comments bool) (document, error) {
	root, err := hujson.Parse([]byte(text))
	if err != nil && comments {
		// The parser wants a line ending after a last comment.
		if ended, again := hujson.Parse([]byte(text + "\n")); again == nil {
			root, err = ended, nil
			root.AfterExtra = bytes.TrimSuffix(root.AfterExtra, []byte("\n"))
		}
	}
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if !comments && !root.IsStandard() {
		return nil, errors.New("it has a comment or a trailing comma, which plain JSON does not allow")
	}
	object, ok := root.Value.(*hujson.Object)
	if !ok {
		return nil, notA("an object", nil)
	}
	d := &jsonDocument{root: root, eol: newline(text), indent: "  "}
	if len(object.Members) > 0 {
		before := string(object.Members[0].Name.BeforeExtra)
		if i := strings.LastIndex(before, "\n"); i < 0 {
			d.eol, d.indent = "", ""
		} else if indent := before[i+1:]; strings.Trim(indent, space) == "" {
			d.indent = indent
		}
	}
	return d, nil
}

func (d *jsonDocument) text() string { return string(d.root.Pack()) }

// member finds a key. Of two with one name the later counts, as in JavaScript.
func member(object *hujson.Object, key string) int {
	for i, m := range slices.Backward(object.Members) {
		if name, _ := m.Name.Value.(hujson.Literal); name.String() == key {
			return i
		}
	}
	return -1
}

func (d *jsonDocument) find(path []string) *hujson.Value {
	at := &d.root
	for _, key := range path {
		object, ok := at.Value.(*hujson.Object)
		if !ok {
			return nil
		}
		i := member(object, key)
		if i < 0 {
			return nil
		}
		at = &object.Members[i].Value
	}
	return at
}

func (d *jsonDocument) get(path []string) value {
	at := d.find(path)
	if at == nil {
		return value{}
	}
	raw := hujson.Value{Value: at.Value}.String()
	empty := (raw[0] == '{' || raw[0] == '[') && strings.Trim(raw[1:len(raw)-1], space) == ""
	return value{found: true, raw: raw, plain: plain(*at), empty: empty}
}

func plain(v hujson.Value) string {
	switch v := v.Value.(type) {
	case hujson.Literal:
		if v.Kind() == '"' {
			return encode(v.String())
		}
		return string(v)
	case *hujson.Array:
		items := make([]string, len(v.Elements))
		for i, element := range v.Elements {
			items[i] = plain(element)
			if items[i] == "" {
				items[i] = "{}"
			}
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	return ""
}

func (d *jsonDocument) set(path []string, raw string) error {
	parsed, err := hujson.Parse([]byte(raw))
	if err != nil {
		return err
	}
	if at := d.find(path); at != nil {
		at.Value = parsed.Value
		return nil
	}
	above := path[:len(path)-1]
	if d.find(above) == nil {
		if err := d.set(above, "{}"); err != nil {
			return err
		}
	}
	object, ok := d.find(above).Value.(*hujson.Object)
	if !ok {
		return notA("an object", above)
	}
	added := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(path[len(above)])}, Value: parsed}
	if d.eol != "" {
		added.Value.BeforeExtra = hujson.Extra(" ")
	}
	object.Members = append(object.Members, added)
	d.layOut(members(object), &object.AfterExtra, len(above))
	return nil
}

func (d *jsonDocument) push(path []string, item string) error {
	if d.find(path) == nil {
		if err := d.set(path, "[]"); err != nil {
			return err
		}
	}
	array, ok := d.find(path).Value.(*hujson.Array)
	if !ok {
		return notA("a list", path)
	}
	array.Elements = append(array.Elements, hujson.Value{Value: hujson.Literal(item)})
	d.layOut(elements(array), &array.AfterExtra, len(path))
	return nil
}

func (d *jsonDocument) remove(path []string) {
	if d.find(path) == nil {
		return
	}
	if object, ok := d.find(path[:len(path)-1]).Value.(*hujson.Object); ok {
		i := member(object, path[len(path)-1])
		closeGap(members(object), i, &object.AfterExtra)
		object.Members = slices.Delete(object.Members, i, i+1)
	}
}

func (d *jsonDocument) pull(path []string, item string) {
	at := d.find(path)
	if at == nil {
		return
	}
	if array, ok := at.Value.(*hujson.Array); ok {
		if i := slices.IndexFunc(array.Elements, func(v hujson.Value) bool { return plain(v) == item }); i >= 0 {
			closeGap(elements(array), i, &array.AfterExtra)
			array.Elements = slices.Delete(array.Elements, i, i+1)
		}
	}
}

// margins are the space and comments around a member or an element. On the last one, an after that is not nil means a trailing comma.
type margins struct{ before, after *hujson.Extra }

func members(object *hujson.Object) (all []margins) {
	for i := range object.Members {
		all = append(all, margins{&object.Members[i].Name.BeforeExtra, &object.Members[i].Value.AfterExtra})
	}
	return all
}

func elements(array *hujson.Array) (all []margins) {
	for i := range array.Elements {
		all = append(all, margins{&array.Elements[i].BeforeExtra, &array.Elements[i].AfterExtra})
	}
	return all
}

// layOut puts the last of all where its neighbours suggest. A comment at the end stays with what it followed.
func (d *jsonDocument) layOut(all []margins, end *hujson.Extra, depth int) {
	added, comment := all[len(all)-1], strings.TrimRight(string(*end), space)
	closing, gap := string(*end)[len(comment):], d.eol+strings.Repeat(d.indent, depth+1)
	if len(all) > 1 {
		previous := all[len(all)-2]
		if *previous.after != nil {
			*added.after = hujson.Extra{}
		}
		if !bytes.Contains(*previous.before, []byte("\n")) && comment == "" {
			gap = " "
		}
	} else if comment == "" {
		closing = d.eol + strings.Repeat(d.indent, depth)
	}
	if comment != "" && d.eol == "" {
		gap = closing
	}
	*added.before, *end = hujson.Extra(comment+gap), hujson.Extra(closing)
}

// closeGap readies the neighbours of all[i] for its removal. The comments before it stay.
func closeGap(all []margins, i int, end *hujson.Extra) {
	next, before := end, string(*all[i].before)
	if i < len(all)-1 {
		next = all[i+1].before
	}
	kept := strings.TrimRight(before, space)
	if kept != "" && !strings.Contains(string(*next), "\n") && strings.Contains(before[len(kept):], "\n") {
		kept = before // or the comment would swallow what follows
	}
	*next = hujson.Extra(kept + string(*next))
	if i == 0 || i < len(all)-1 {
		return
	}
	if previous := all[i-1].after; *all[i].after == nil {
		*end, *previous = slices.Concat(*previous, *end), nil
	} else if *previous == nil {
		*previous = hujson.Extra{}
	}
}
