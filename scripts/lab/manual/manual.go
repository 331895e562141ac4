// Package manual runs the examples of the manual's pages, so that they stay true.
package manual

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"supercode/scripts/lab/world"
)

// Example is one sh block of a page.
type Example struct {
	Script string
	// Output is what a text block right after it shows.
	Output string
}

// Blocks gives the code blocks in one language of a page, which is named from the top of the source tree.
func Blocks(t world.T, page, language string) (blocks []string) {
	t.Helper()
	for _, part := range parts(t, page, language) {
		block, _, _ := strings.Cut(part, "```")
		blocks = append(blocks, block)
	}
	return blocks
}

func examples(t world.T, page string) (found []Example) {
	t.Helper()
	for _, part := range parts(t, page, "sh") {
		var example Example
		example.Script, part, _ = strings.Cut(part, "```")
		if shown, has := strings.CutPrefix(part, "\n\n```text\n"); has {
			example.Output, _, _ = strings.Cut(shown, "```")
		}
		found = append(found, example)
	}
	return found
}

// parts cuts a page where each block in that language begins.
func parts(t world.T, page, language string) []string {
	t.Helper()
	root, err := world.Root()
	if err != nil {
		t.Fatalf("%v", err)
	}
	text, err := os.ReadFile(filepath.Join(root, page))
	if err != nil {
		t.Fatalf("%v", err)
	}
	found := strings.Split(string(text), "```"+language+"\n")[1:]
	if len(found) == 0 {
		t.Fatalf("%s has no %s block", page, language)
	}
	return found
}

// Start runs an example, which ends at the first command that fails.
func Start(w *world.World, example Example) *world.Running {
	return w.Background(w.Command(context.Background(), "sh", "-c", "set -e\n"+example.Script))
}
