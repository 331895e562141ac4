package erase

import (
	"slices"

	"github.com/tailscale/hujson"

	"supercode/bus"
)

// textFields are the fields of events and outputs that hold free text. Any other string
// is a name, an id, a path or a state, which other records and the projections rely on.
var textFields = []string{
	"subject", "body", "key", "text", "error", "reason", "description", "summary", "title", "output",
	"detail", "remedy", "headline", "answer", "answers", "fault", "delay", "last_tool", "doing", "args", "argv",
}

// foreignFields hold JSON of a harness's own, all of which is free text.
var foreignFields = []string{"tool.input", "approval.request"}

// field is where a value stands in a JSON document.
type field struct {
	parent, name string
	foreign      bool
}

func (f field) String() string { return f.parent + "." + f.name }

func (f field) isText() bool { return f.foreign || slices.Contains(textFields, f.name) }

// editJSON gives a document with each string as edit gives it. The rest keeps its bytes. With
// foreign, or within a foreign field, the names of members and the numbers are strings too.
func editJSON(data []byte, foreign bool, edit func(at field, text string) string) ([]byte, error) {
	document, err := hujson.Parse(data)
	if err != nil {
		return nil, err
	}
	editValue(&document, field{foreign: foreign}, edit)
	return document.Pack(), nil
}

func editValue(value *hujson.Value, at field, edit func(field, string) string) {
	switch v := value.Value.(type) {
	case *hujson.Object:
		for i := range v.Members {
			member := &v.Members[i]
			inner := field{parent: at.name, name: member.Name.Value.(hujson.Literal).String()}
			inner.foreign = at.foreign || slices.Contains(foreignFields, inner.String())
			if at.foreign {
				editValue(&member.Name, at, edit)
			}
			editValue(&member.Value, inner, edit)
			if inner.foreign && !at.foreign { // the text may be JSON itself, and then the whole value becomes a string
				editLiteral(&member.Value, string(member.Value.Pack()), inner, edit)
			}
		}
	case *hujson.Array:
		for i := range v.Elements {
			editValue(&v.Elements[i], at, edit)
		}
	case hujson.Literal:
		if v.Kind() == '"' || v.Kind() == '0' && at.foreign {
			editLiteral(value, v.String(), at, edit)
		}
	}
}

func editLiteral(value *hujson.Value, text string, at field, edit func(field, string) string) {
	if edited := edit(at, text); edited != text {
		quoted, _ := bus.Encode(edited) // a string always encodes
		value.Value = hujson.Literal(quoted)
	}
}
