package must

import "strings"

// runner is a *testing.T, which programs that use the lab need not link.
type runner[Self any] interface {
	T
	FailNow()
	Run(name string, part func(Self)) bool
}

// Step runs one part of a story. The later parts build on it, so a failure ends the test.
func Step[Test runner[Test]](t Test, name string, part func(Test)) {
	t.Helper()
	if !t.Run(name, part) {
		t.FailNow()
	}
}

// Contain fails the test unless text, which what describes, has part in it.
func Contain(t T, what, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%s lacks %q: %.2000s", what, part, text)
	}
}
