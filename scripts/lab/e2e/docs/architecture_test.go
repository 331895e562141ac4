package docs

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

const architecture = "docs/architecture.md"

// sources gives the Go files under some folders, named from the top of the source tree.
func sources(t *testing.T, folders ...string) (found []string) {
	t.Helper()
	for _, folder := range folders {
		must.Pass(t, fs.WalkDir(os.DirFS(must.Have(world.Root())), folder, func(name string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(name, ".go") && !strings.Contains(name, "/testdata/") {
				found = append(found, name)
			}
			return err
		}))
	}
	return found
}

func TestEveryPackageIsListed(t *testing.T) {
	listed := entries(section(t, architecture, "Packages"))
	for _, file := range sources(t, "bus", "cmd", "handlers", "projections") {
		if folder := path.Dir(file); !slices.Contains(listed, folder) {
			t.Errorf("%s lacks the package %s", architecture, folder)
			listed = append(listed, folder)
		}
	}
}

func TestEveryPathInTheArchitectureExists(t *testing.T) {
	ours := regexp.MustCompile("`((?:bus|cmd|handlers|projections|scripts)/[^`]+)`")
	for _, name := range matches(ours, prose(t, files(t, architecture)[0])) {
		files(t, name)
	}
}
