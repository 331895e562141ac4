package proc

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// UnmapProgram lets go of the pages of this program's file that were touched as its libraries
// were initialised. A process that goes on to use few of them maps again only what it needs.
func UnmapProgram() {
	program, _ := os.Readlink("/proc/self/exe")
	maps, _ := os.ReadFile("/proc/self/smaps") // without it, the pages stay
	for _, r := range unchangedRegions(string(maps), program) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, r.start, r.end-r.start, unix.MADV_DONTNEED)
	}
}

type region struct{ start, end uintptr }

// unchangedRegions gives the read-only mappings of a file that hold just what the file does. In a program that
// is linked dynamically or is position-independent, the loader writes to some before it makes them read-only.
func unchangedRegions(smaps, file string) (regions []region) {
	var candidate region
	for line := range strings.Lines(smaps) {
		if changed, is := strings.CutPrefix(line, "Anonymous:"); is {
			if candidate.end != 0 && strings.TrimSpace(changed) == "0 kB" {
				regions = append(regions, candidate)
			}
			candidate = region{}
		} else if strings.HasSuffix(line, " "+file+"\n") {
			var mode string
			if _, err := fmt.Sscanf(line, "%x-%x %s", &candidate.start, &candidate.end, &mode); err != nil || strings.Contains(mode, "w") {
				candidate = region{}
			}
		}
	}
	return regions
}
