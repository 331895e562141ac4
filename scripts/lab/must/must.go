// Package must ends a test at an error that it did not expect.
package must

// T is the part of testing.TB that it needs.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Pass fails the test unless err is nil.
func Pass(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Get takes the two results of a call, and then the test: must.Get(os.ReadFile(path))(t).
func Get[V any](value V, err error) func(T) V {
	return func(t T) V {
		t.Helper()
		if err != nil {
			t.Fatalf("%v; the last seen: %+v", err, value)
		}
		return value
	}
}

// Have is Get where no test is at hand. It panics.
func Have[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}
