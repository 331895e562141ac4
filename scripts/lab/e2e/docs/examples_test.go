package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"supercode/scripts/lab/manual"
	"supercode/scripts/lab/must"
)

// notRun gives the pages whose commands no test runs as they stand, and why.
var notRun = map[string]string{
	"docs/performance.md": "the benchmarks take minutes on an idle machine",
	"docs/reliability.md": "these are long runs of what TestSimulation, TestShortTorture and the fuzz targets' seeds do briefly",
}

func text(t *testing.T, name string) string {
	t.Helper()
	return string(must.Have(os.ReadFile(files(t, name)[0])))
}

// A test that reads a page fails by itself if it leaves an example out.
func TestEveryExampleIsInATest(t *testing.T) {
	var tests []string
	for _, name := range sources(t, "scripts/lab/e2e") {
		tests = append(tests, strings.Join(strings.Fields(text(t, name)), " "))
	}
	pages := []string{"README.md"}
	for _, page := range files(t, "docs/*.md") {
		pages = append(pages, "docs/"+filepath.Base(page))
	}
	fence := regexp.MustCompile("(?m)^```(\\w+)")
	for _, page := range pages {
		name := regexp.QuoteMeta(page)
		for _, language := range slices.Compact(slices.Sorted(slices.Values(matches(fence, text(t, page))))) {
			var wanted []string
			switch language {
			case "text", "json": // output
			case "sh":
				if notRun[page] == "" {
					wanted = []string{`manual\.Read\(t, [\w.]+, "` + name + `"\)`}
				}
			case "go":
				for _, block := range manual.Blocks(t, page, language) {
					wanted = append(wanted, linesInOrder(block))
				}
			default:
				wanted = []string{`manual\.Blocks\(t, "` + name + `", "` + language + `"\)`}
			}
			for _, pattern := range wanted {
				if !slices.ContainsFunc(tests, regexp.MustCompile(pattern).MatchString) {
					t.Errorf("%s has %s examples, but no test under scripts/lab/e2e matches %s", page, language, pattern)
				}
			}
		}
	}
}

// linesInOrder is a pattern for a block's lines, with anything between them.
func linesInOrder(block string) string {
	var lines []string
	for line := range strings.Lines(block) {
		lines = append(lines, regexp.QuoteMeta(strings.Join(strings.Fields(line), " ")))
	}
	return strings.Join(lines, ".*")
}
