package faults

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"supercode/bus"
)

// traced is one call in the output of `strace -f -y`. began and ended are line numbers.
type traced struct {
	name, file, text string
	began, ended     int
}

var (
	callPattern    = regexp.MustCompile(`^(\d+) +(\w+)\((?:\d+<([^>]*)>)?`)
	resumedPattern = regexp.MustCompile(`^(\d+) +<\.\.\. \w+ resumed>`)
	createdPattern = regexp.MustCompile(`O_CREAT.* = \d+<(.*)>$`)
	blockPattern   = regexp.MustCompile(`/streams/EVENTS/msgs/\d+\.blk$`)
	idPattern      = regexp.MustCompile(`m-[0-9a-f]{24}`)
)

// parseTrace joins the halves of calls that another thread's came between.
func parseTrace(trace string) (calls []*traced) {
	unfinished := map[string]*traced{}
	for i, line := range strings.Split(trace, "\n") {
		if m := resumedPattern.FindStringSubmatch(line); m != nil && unfinished[m[1]] != nil {
			call := unfinished[m[1]]
			call.text, call.ended = call.text+line, i
		} else if m := callPattern.FindStringSubmatch(line); m != nil {
			call := &traced{name: m[2], file: m[3], text: line, began: i, ended: i}
			if strings.HasSuffix(line, "<unfinished ...>") {
				call.ended, unfinished[m[1]] = len(trace), call
			}
			calls = append(calls, call)
		}
	}
	return calls
}

func (c *traced) syncs() bool { return strings.Contains(c.name, "sync") }

// durability is what a trace shows of each message.
type durability struct {
	// synced has the fsync that made it durable, and told the writes to sockets that name it.
	synced map[string]*traced
	told   map[string][]*traced
	faults []string
}

// audit wants each message that the daemon names on a socket to have been written to the log, and that file to have been
// synced, by a call that began after the write and had succeeded by then. A new file's directory must have been synced too.
func audit(calls []*traced) durability {
	d := durability{synced: map[string]*traced{}, told: map[string][]*traced{}}
	created, written := map[string]*traced{}, map[string]*traced{}
	tails := map[string]string{}
	syncAfter := func(file string, change *traced) *traced {
		i := slices.IndexFunc(calls, func(c *traced) bool {
			return c.began > change.ended && c.file == file && c.syncs() && strings.HasSuffix(c.text, "= 0")
		})
		if i < 0 {
			return nil
		}
		return calls[i]
	}
	for _, call := range calls {
		if call.name == "openat" {
			if m := createdPattern.FindStringSubmatch(call.text); m != nil && created[m[1]] == nil {
				created[m[1]] = call
			}
			continue
		}
		// An id may lie across two writes.
		_, data, _ := strings.Cut(call.text, `"`)
		data = tails[call.file] + data[:max(0, strings.LastIndexByte(data, '"'))]
		tails[call.file] = data[max(0, len(data)-bus.MessageIDLen+1):]
		for _, id := range idPattern.FindAllString(data, -1) {
			switch {
			case blockPattern.MatchString(call.file) && written[id] == nil:
				written[id], d.synced[id] = call, syncAfter(call.file, call)
			case strings.HasPrefix(call.file, "socket:"):
				d.told[id] = append(d.told[id], call)
			}
		}
	}
	for id, tellings := range d.told {
		first := tellings[0]
		late := func(sync *traced) bool { return sync == nil || sync.ended > first.began }
		if late(d.synced[id]) {
			d.faults = append(d.faults, fmt.Sprintf("line %d names %s before it is synced", first.began+1, id))
		} else if file := written[id].file; created[file] != nil && late(syncAfter(path.Dir(file), created[file])) {
			d.faults = append(d.faults, fmt.Sprintf("line %d names %s before the directory of %s is synced", first.began+1, id, path.Base(file)))
		}
	}
	return d
}

func TestTheAuditFailsAWrongOrder(t *testing.T) {
	const id, dir = "m-0123456789abcdef01234567", "/log/streams/EVENTS/msgs"
	steps := map[string]string{
		"create":       `1 openat(AT_FDCWD</>, "` + dir + `/1.blk", O_RDWR|O_CREAT, 0600) = 7<` + dir + `/1.blk>`,
		"sync-dir":     `1 fsync(8<` + dir + `>) = 0`,
		"write":        `1 pwrite64(7<` + dir + `/1.blk>, "` + id + `", 26, 0) = 26`,
		"write-begins": `3 pwrite64(7<` + dir + `/1.blk>, "` + id + `", 26, 0 <unfinished ...>`,
		"write-ends":   `3 <... pwrite64 resumed>) = 26`,
		"sync":         `1 fsync(7<` + dir + `/1.blk>) = 0`,
		"sync-fails":   `1 fsync(7<` + dir + `/1.blk>) = -1 EIO (Input/output error)`,
		"sync-other":   `1 fsync(9<` + dir + `/2.blk>) = 0`,
		"sync-begins":  `1 fsync(7<` + dir + `/1.blk> <unfinished ...>`,
		"sync-ends":    `1 <... fsync resumed>) = 0`,
		"tell":         `2 write(5<socket:[1]>, "` + id + `", 26) = 26`,
	}
	for order, sound := range map[string]bool{
		"write sync tell":                   true,
		"write sync-begins sync-ends tell":  true,
		"create sync-dir write sync tell":   true,
		"tell":                              false,
		"write tell sync":                   false,
		"write tell sync tell":              false,
		"sync write tell":                   false,
		"write sync-begins tell sync-ends":  false,
		"write sync-begins tell":            false,
		"write-begins sync write-ends tell": false,
		"write sync-fails tell":             false,
		"write sync-other tell":             false,
		"sync-dir create write sync tell":   false,
	} {
		var lines []string
		for step := range strings.FieldsSeq(order) {
			lines = append(lines, steps[step])
		}
		if faults := audit(parseTrace(strings.Join(lines, "\n"))).faults; (len(faults) == 0) != sound {
			t.Errorf("%s: the faults are %q", order, faults)
		}
	}
}
