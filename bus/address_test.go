package bus

import (
	"strings"
	"testing"
)

func TestParseAddress(t *testing.T) {
	for typed, want := range map[string]Address{
		" @Reviewer\r\n":           {Name: "Reviewer"},
		"reviewer@DevBox":          {Name: "reviewer", Machine: "devbox"},
		"sc:box:agent:reviewer":    {Machine: "box", Kind: AgentKind, ID: "reviewer"},
		"sc:box:opencode:ses_A:b1": {Machine: "box", Kind: "opencode", ID: "ses_A:b1"},
	} {
		if got, err := ParseAddress(typed); got != want || err != nil {
			t.Errorf("%q gave %+v, %v", typed, got, err)
		}
	}
	for _, typed := range []string{"", "@", "a@", "a@b@c", "sc:box:agent", "a\x00b", "\xff", strings.Repeat("a", 1000)} {
		if got, err := ParseAddress(typed); CodeOf(err) != Invalid {
			t.Errorf("%q gave %+v, %v", typed, got, err)
		}
	}
}

// FuzzName checks that whatever is accepted as a name can be sent to, and gives a subject token.
func FuzzName(f *testing.F) {
	for _, seed := range []string{"reviewer", "@ a b ", "审阅者", "a.>.*", "sc:x", "--", "@@a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		if slug := Slug(typed); strings.Trim(slug, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
			t.Errorf("the slug of %q is %q", typed, slug)
		}
		name, err := CleanName(typed)
		if err != nil {
			return
		}
		if address, err := ParseAddress(name); address != (Address{Name: name}) {
			t.Errorf("the name %q reads as %+v, %v", name, address, err)
		}
	})
}
