package caller

import (
	"slices"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

// fake is a harness whose program is its name, whose launcher is "launcher", and whose session is in $NAME.
type fake struct {
	harness.Harness
	name string
}

func (f fake) Info() harness.Info              { return harness.Info{Name: f.name} }
func (f fake) Home(func(string) string) string { return "/" + f.name }

func (f fake) Role(a proc.Description) harness.Role {
	return map[string]harness.Role{f.name: harness.Host, "launcher": harness.Wrapper}[a.Name]
}

func (f fake) Identify(_ proc.Description, getenv func(string) string, _ []byte) *bus.Session {
	if getenv(f.name) == "" {
		return nil
	}
	return &bus.Session{Harness: f.name}
}

func TestTheNearestHarnessThatNamesASessionIsTheCaller(t *testing.T) {
	for _, test := range []struct {
		chain, set []string
		harness    string
		ancestors  int
	}{
		{[]string{"sh", "terminal"}, []string{"inner", "outer"}, "", 2},
		{[]string{"sh", "inner", "launcher", "sh", "outer"}, []string{"inner", "outer"}, "inner", 3},
		{[]string{"sh", "inner", "sh", "outer", "terminal"}, []string{"outer"}, "outer", 4},
		{[]string{"sh", "inner", "sh", "outer", "terminal"}, nil, "", 5},
	} {
		var chain []proc.Description
		for i, name := range test.chain {
			chain = append(chain, proc.Description{Process: bus.Process{PID: i + 1}, Name: name})
		}
		getenv := func(name string) string { return map[bool]string{true: "id"}[slices.Contains(test.set, name)] }
		got := Derive([]harness.Harness{fake{name: "outer"}, fake{name: "inner"}}, slices.Values(chain), getenv, nil)
		found := ""
		if got.Session != nil {
			found = got.Session.Harness
		}
		if found != test.harness || !slices.Equal(got.Ancestors, []int{1, 2, 3, 4, 5}[:test.ancestors]) || got.Homes["inner"] != "/inner" {
			t.Errorf("%v with %v gave %q and %+v", test.chain, test.set, found, got)
		}
	}
}
