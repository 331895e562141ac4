// Package docs checks the manual's links, and its lists against the program.
package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"supercode/scripts/lab/world"
)

var (
	fenced      = regexp.MustCompile("(?ms)^```.*?^```")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// files gives the files that match a pattern from the top of the source tree.
func files(t *testing.T, pattern string) []string {
	t.Helper()
	root, err := world.Root()
	if err != nil {
		t.Fatal(err)
	}
	found, _ := filepath.Glob(filepath.Join(root, pattern))
	if len(found) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	return found
}

// prose gives a file's text without its code blocks.
func prose(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return fenced.ReplaceAllString(string(text), "")
}

// matches gives the first group of every match.
func matches(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// anchors gives the fragments that GitHub makes of a page's headings.
func anchors(page string) (found []string) {
	for _, title := range matches(heading, page) {
		found = append(found, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-"))
	}
	return found
}

func TestEveryLinkResolves(t *testing.T) {
	for _, page := range slices.Concat(files(t, "*.md"), files(t, "docs/*.md")) {
		for _, target := range matches(link, prose(t, page)) {
			if strings.Contains(target, "://") {
				continue
			}
			name, anchor, _ := strings.Cut(target, "#")
			path := page
			if name != "" {
				path = filepath.Join(filepath.Dir(page), name)
			}
			if _, err := os.Stat(path); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, target)
			} else if anchor != "" && !slices.Contains(anchors(prose(t, path)), anchor) {
				t.Errorf("%s links to %s, which is no heading", page, target)
			}
		}
	}
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	targets := matches(link, prose(t, files(t, "README.md")[0]))
	for _, page := range files(t, "docs/*.md") {
		if name := "docs/" + filepath.Base(page); !slices.Contains(targets, name) {
			t.Errorf("README.md has no link to %s", name)
		}
	}
}
