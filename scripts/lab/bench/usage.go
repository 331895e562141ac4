package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// These read Linux's /proc.

// The fields of a process's status that hold sizes.
const (
	resident     = "VmRSS" // its program's own pages included
	peakResident = "VmHWM"
	anonymous    = "RssAnon"
)

func memory(pid int, field string) quantity {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))), field+":")
	var kibibytes int64
	must(fmt.Sscan(rest, &kibibytes))
	return megabytes(kibibytes << 10)
}

// cpuTime is how long the threads of those processes have run.
func cpuTime(pids ...int) (total time.Duration) {
	for _, pid := range pids {
		threads := must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid)))
		expect(len(threads) > 0, "the process %d has gone", pid)
		for _, thread := range threads {
			var ran time.Duration
			must(fmt.Sscan(string(must(os.ReadFile(thread))), &ran))
			total += ran
		}
	}
	return total
}
