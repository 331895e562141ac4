package docs

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"supercode/bus/sys/home"
	"supercode/scripts/lab/world"
)

var (
	firstCell = regexp.MustCompile(`(?m)^\| (.*?) \|`)
	code      = regexp.MustCompile("`([^`]+)`")
)

// section gives the text under a page's second-level heading.
func section(t *testing.T, page, title string) string {
	t.Helper()
	_, text, found := strings.Cut(prose(t, files(t, page)[0]), "\n## "+title+"\n")
	if !found {
		t.Fatalf("%s has no section %q", page, title)
	}
	text, _, _ = strings.Cut(text, "\n## ")
	return text
}

// entries gives the code spans in the first column of text's tables.
func entries(text string) []string {
	return matches(code, strings.Join(matches(firstCell, text), " "))
}

func compare(t *testing.T, page string, listed, actual []string) {
	t.Helper()
	for _, name := range actual {
		if !slices.Contains(listed, name) {
			t.Errorf("%s lacks %s", page, name)
		}
	}
	for _, name := range listed {
		if !slices.Contains(actual, name) {
			t.Errorf("%s lists %s, which the program lacks", page, name)
		}
	}
}

func TestEveryVerbAndFlagIsListed(t *testing.T) {
	const page = "docs/cli.md"
	var (
		subcommand = regexp.MustCompile(`(?m)^  ([a-z]+) `)
		defined    = regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)`)
		mentioned  = regexp.MustCompile(`(--[a-z][a-z-]*)`)
		verb       = regexp.MustCompile(`^[a-z ]*[a-z]`)
	)
	w := world.ForTest(t)
	var verbs, flags, listed []string
	for queue := []string{""}; len(queue) > 0; queue = queue[1:] {
		help := w.Must(t, strings.Fields(queue[0]+" --help")...)
		flags = append(flags, matches(defined, help)...)
		_, below, isGroup := strings.Cut(help, "Available Commands:\n")
		if !isGroup {
			verbs = append(verbs, queue[0])
		}
		below, _, _ = strings.Cut(below, "\n\n")
		for _, name := range matches(subcommand, below) {
			queue = append(queue, strings.TrimSpace(queue[0]+" "+name))
		}
	}
	for _, usage := range entries(section(t, page, "Commands")) {
		listed = append(listed, verb.FindString(usage))
	}
	compare(t, page, listed, verbs)
	compare(t, page, matches(mentioned, prose(t, files(t, page)[0])), flags)
}

func TestEverySettingIsListed(t *testing.T) {
	const page = "docs/configuration.md"
	var settings []string
	for tables := []reflect.Type{reflect.TypeFor[home.Config]()}; len(tables) > 0; tables = tables[1:] {
		for field := range tables[0].Fields() {
			if field.Type.Kind() == reflect.Struct {
				tables = append(tables, field.Type)
			} else {
				settings = append(settings, field.Tag.Get("toml"))
			}
		}
	}
	compare(t, page, entries(section(t, page, "config.toml")), settings)
}

func TestEveryRequestIsListed(t *testing.T) {
	const page = "docs/bus.md"
	public := regexp.MustCompile(`\{Subject: "((?:cmd|query|ctl|harness)\.[^"]+)"`)
	var subjects []string
	for _, path := range files(t, "bus/*.go") {
		subjects = append(subjects, matches(public, prose(t, path))...)
	}
	compare(t, page, entries(section(t, page, "Requests")), subjects)
}
