// Package manual runs the examples of the manual's pages, so that they stay true.
package manual

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"supercode/scripts/lab/world"
)

// Example is one sh block of a page.
type Example struct {
	Script string
	// Output is what the text blocks up to the next example show.
	Output string
}

// Examples reads a page, named from the top of the source tree.
func Examples(page string) ([]Example, error) {
	root, err := world.Root()
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(root, page))
	if err != nil {
		return nil, err
	}
	var examples []Example
	for _, part := range strings.Split(string(text), "```sh\n")[1:] {
		var example Example
		example.Script, part, _ = strings.Cut(part, "```")
		for _, block := range strings.Split(part, "```text\n")[1:] {
			shown, _, _ := strings.Cut(block, "```")
			example.Output += shown
		}
		examples = append(examples, example)
	}
	if len(examples) == 0 {
		return nil, fmt.Errorf("%s has no sh block", page)
	}
	return examples, nil
}

// Start runs examples as one script, which ends at the first command that fails.
func Start(w *world.World, examples ...Example) *world.Running {
	script := "set -e\n"
	for _, example := range examples {
		script += example.Script
	}
	return w.Background(w.Command(context.Background(), "sh", "-c", script))
}
