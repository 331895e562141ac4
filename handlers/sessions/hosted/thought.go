package hosted

import "supercode/bus"

// thought is the stretch of thinking that is under way.
type thought struct {
	id     string // empty if there is none
	native string // the adapter's mark for it, if it has one
}

// follow gives out the id of its thought. A thought ends at any other output, or where the adapter marks a new one.
func (t *thought) follow(out *bus.Output, newID func() string) {
	if out.Kind != bus.ThinkingDelta && out.Kind != bus.ThinkingTitle {
		t.id = ""
		return
	}
	if t.id == "" || t.native != out.Thought {
		t.id, t.native = newID(), out.Thought
	}
	out.Thought = t.id
}
