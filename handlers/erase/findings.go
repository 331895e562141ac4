package erase

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"supercode/bus"
)

// maxListed keeps a reply and an event within the bus's bounds.
const maxListed = 100_000

// findings is what an eraser has changed, and what it had to leave.
type findings struct {
	ids, files      []string
	events, outputs int

	keptFields   map[string]bool
	keptFiles    []string
	keptMessages []string
	archives     []string
	setAside     bool
}

// report adds what was found earlier, and perhaps erased before a crash.
func (f *findings) report(earlier bus.Erasure) bus.Erasure {
	remains := []string{
		"harness transcripts, the journals of OpenCode's terminals (opencode/supercode/journals in its data directory), and the memory of sessions that have read it, which may say it again",
		"backups that were made earlier",
		"other machines that it was sent to, and programs that have read it from the bus",
	}
	add := func(what string, which []string) {
		const shown = 20
		if which = union(which); len(which) > shown {
			which = append(which[:shown], fmt.Sprint("and ", len(which)-shown, " more"))
		}
		if len(which) > 0 {
			remains = append(remains, what+": "+strings.Join(which, ", "))
		}
	}
	add("other messages that hold the same text", f.keptMessages)
	add("names, ids or paths that the log needs, in the fields", slices.Collect(maps.Keys(f.keptFields)))
	add("settings and credentials, which are yours to change", f.keptFiles)
	add("compressed files in the home, which were not searched", f.archives)
	if f.setAside {
		remains = append(remains, "aside/ in the home, wherever it is there in pieces or compressed; delete that directory")
	}
	return bus.Erasure{
		Request: earlier.Request, IDs: union(f.ids, earlier.IDs), Files: union(f.files, earlier.Files),
		Events: max(f.events, earlier.Events), Outputs: max(f.outputs, earlier.Outputs), Remains: remains,
	}
}

// union is never nil.
func union(lists ...[]string) []string {
	all := append([]string{}, slices.Concat(lists...)...)
	slices.Sort(all)
	all = slices.Compact(all)
	return all[:min(len(all), maxListed)]
}
