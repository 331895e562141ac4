package main

import (
	"debug/buildinfo"
	"path/filepath"
	"strings"
	"testing"

	"supercode/scripts/lab/world"
)

// The linter sees only our own imports, and a library could bring these in too.
func TestTheProgramLinksNothingHeavy(t *testing.T) {
	world.SkipIfShort(t)
	dir, err := world.Binaries()
	if err != nil {
		t.Fatal(err)
	}
	built, err := buildinfo.ReadFile(filepath.Join(dir, "supercode"))
	if err != nil || len(built.Deps) == 0 {
		t.Fatalf("the program names no modules: %v", err)
	}
	for _, module := range built.Deps {
		for _, heavy := range []string{"nats-server", "pebble", "charm.land", "goldmark", "bluemonday"} {
			if strings.Contains(module.Path, heavy) {
				t.Errorf("supercode links %s, which slows its every start", module.Path)
			}
		}
	}
}
