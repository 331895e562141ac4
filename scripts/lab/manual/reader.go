package manual

import (
	"regexp"
	"strings"

	"supercode/scripts/lab/world"
)

var (
	id = regexp.MustCompile(`\b(m-[0-9a-f]{24}|a-\d+)\b`)
	// A time of day, or how long something took.
	clock = regexp.MustCompile(`\b(\d\d:\d\d(:\d\d[.\d]*)?|[.\d]+(ms|s|m))\b`)
)

// Reader follows a page from the top, as a person would: where an example
// holds an id from the page's output, it types the id that it saw there.
type Reader struct {
	*world.World
	left  []Example
	typed map[string]string
}

// Read begins a page. The test fails if it ends with an example left over.
func Read(t world.T, w *world.World, page string) *Reader {
	t.Helper()
	r := &Reader{World: w, left: examples(t, page), typed: map[string]string{}}
	t.Cleanup(func() {
		if len(r.left) > 0 && !t.Failed() {
			t.Errorf("this example of %s was not run:\n%s", page, r.left[0].Script)
		}
	})
	return r
}

// Replace has later examples say actual where the page has shown.
func (r *Reader) Replace(shown, actual string) { r.typed[shown] = actual }

// Take gives the next example, for the caller to run.
func (r *Reader) Take(t world.T) Example {
	t.Helper()
	if len(r.left) == 0 {
		t.Fatalf("the page has no more examples")
	}
	example := r.left[0]
	r.left = r.left[1:]
	for shown, actual := range r.typed {
		example.Script = strings.ReplaceAll(example.Script, shown, actual)
	}
	return example
}

// LeaveOut passes over the next example, which must have the command that a test cannot run.
func (r *Reader) LeaveOut(t world.T, command string) {
	t.Helper()
	if script := r.Take(t).Script; !strings.Contains(script, command) {
		t.Fatalf("this example was to be left out for its %q:\n%s", command, script)
	}
}

// Next runs the next example, and gives its stdout.
func (r *Reader) Next(t world.T) string {
	t.Helper()
	example := r.Take(t)
	return r.Compare(t, example, Start(r.World, example).Wait())
}

// Rest runs all the examples that are left in one shell, and gives their stdout.
func (r *Reader) Rest(t world.T) string {
	t.Helper()
	var all Example
	for len(r.left) > 0 {
		example := r.Take(t)
		all.Script += example.Script
		all.Output += example.Output
	}
	return r.Compare(t, all, Start(r.World, all).Wait())
}

// Compare requires success, and a line of stdout for each line that the page shows, in the same order.
func (r *Reader) Compare(t world.T, example Example, result world.Result) string {
	t.Helper()
	if result.Code != 0 {
		t.Fatalf("%v", result)
	}
	printed := strings.Split(result.Stdout, "\n")
	for shown := range strings.Lines(strings.ReplaceAll(example.Output, "\n\n", "\n")) {
		for len(printed) > 0 && !resembles(printed[0], shown) {
			printed = printed[1:]
		}
		if len(printed) == 0 {
			t.Fatalf("the page shows %q, but: %v", shown, result)
		}
		seen := id.FindAllString(printed[0], -1)
		for i, shown := range id.FindAllString(shown, -1) {
			r.Replace(shown, seen[i])
		}
		printed = printed[1:]
	}
	return result.Stdout
}

// resembles reports whether a printed line has the words of a shown one, in order. The page may leave words out, and part of a word as "…".
func resembles(printed, shown string) bool {
	rest := steady(printed)
	for word := range strings.FieldsSeq(strings.ReplaceAll(steady(shown), "…", " ")) {
		var found bool
		if _, rest, found = strings.Cut(rest, word); !found {
			return false
		}
	}
	return true
}

// steady leaves out of a line what differs from run to run.
func steady(line string) string {
	return clock.ReplaceAllString(id.ReplaceAllString(line, "ID"), "TIME")
}
