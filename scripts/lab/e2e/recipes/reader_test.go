package recipes

import (
	"regexp"
	"strings"
	"testing"

	"supercode/scripts/lab/manual"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

var (
	id = regexp.MustCompile(`\b(m-[0-9a-f]{24}|a-\d+)\b`)
	// A time of day, or how long something took.
	clock = regexp.MustCompile(`\b(\d\d:\d\d:\d\d[.\d]*|[.\d]+(ms|s|m))\b`)
)

// reader follows a page from the top, as a person would: where an example
// holds an id from the page's output, it types the id that it saw there.
type reader struct {
	*world.World
	left []manual.Example
	ids  map[string]string
}

func read(t *testing.T, w *world.World, page string) *reader {
	t.Helper()
	examples, err := manual.Examples(page)
	must.Pass(t, err)
	r := &reader{World: w, left: examples, ids: map[string]string{}}
	t.Cleanup(func() {
		if len(r.left) > 0 && !t.Failed() {
			t.Errorf("this example of %s was not run:\n%s", page, r.left[0].Script)
		}
	})
	return r
}

func (r *reader) take(t *testing.T) manual.Example {
	t.Helper()
	if len(r.left) == 0 {
		t.Fatal("the page has no more examples")
	}
	example := r.left[0]
	r.left = r.left[1:]
	example.Script = id.ReplaceAllStringFunc(example.Script, func(shown string) string { return r.ids[shown] })
	return example
}

// next runs the next example, and gives its stdout.
func (r *reader) next(t *testing.T) string {
	t.Helper()
	example := r.take(t)
	return r.compare(t, example, manual.Start(r.World, example).Wait())
}

// compare requires each line that the page shows to be part of a line of stdout, in the same order.
func (r *reader) compare(t *testing.T, example manual.Example, result world.Result) string {
	t.Helper()
	must.Pass(t, result.Err())
	printed := strings.Split(result.Stdout, "\n")
	for shown := range strings.Lines(example.Output) {
		for len(printed) > 0 && !strings.Contains(steady(printed[0]), steady(shown)) {
			printed = printed[1:]
		}
		if len(printed) == 0 {
			t.Fatalf("the page shows %q, but: %v", shown, result)
		}
		seen := id.FindAllString(printed[0], -1)
		for i, shown := range id.FindAllString(shown, -1) {
			r.ids[shown] = seen[i]
		}
		printed = printed[1:]
	}
	return result.Stdout
}

// steady leaves out of a line what differs from run to run.
func steady(line string) string {
	return strings.Join(strings.Fields(clock.ReplaceAllString(id.ReplaceAllString(line, "ID"), "TIME")), " ")
}
