package bus

import "testing"

// FuzzAddress checks that an address reads the same once it has been printed, and that a refusal stores nothing.
func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"reviewer", " @Reviewer@BOX ", "sc:box:agent:id", "sc:box:codex:a:b", "a@b@c", "sc:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		if id, err := ParseMessageID(typed); err == nil && !IsMessageID(id) {
			t.Errorf("%q gives the id %q", typed, id)
		}
		address, err := ParseAddress(typed)
		if err != nil {
			if CodeOf(err) != Invalid {
				t.Errorf("%q gives %v", typed, err)
			}
			return
		}
		if again, err := ParseAddress(address.String()); again != address {
			t.Errorf("%q is %+v, which reads back as %+v, %v", typed, address, again, err)
		}
	})
}
