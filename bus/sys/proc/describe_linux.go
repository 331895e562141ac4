package proc

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Cwd gives a process's working directory, or "" if the system does not tell.
func Cwd(pid int) string {
	dir, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/cwd")
	return dir
}

// Lockers gives the process that holds flock(2) on each of those files. One that
// is free is left out, as are all of them where the system does not tell.
func Lockers(paths []string) map[string]int {
	// The table's device numbers are not stat's on btrfs and overlayfs, so only inodes are compared.
	byInode := map[string]string{}
	for _, path := range paths {
		var file unix.Stat_t
		if unix.Stat(path, &file) == nil {
			byInode[strconv.FormatUint(file.Ino, 10)] = path
		}
	}
	lockers := map[string]int{}
	if len(byInode) == 0 {
		return lockers
	}
	for line := range strings.Lines(lockTable()) {
		// 1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE 0 EOF
		fields := strings.Fields(line)
		if len(fields) < 6 || fields[1] != "FLOCK" {
			continue
		}
		path, wanted := byInode[fields[5][strings.LastIndexByte(fields[5], ':')+1:]]
		if pid, err := strconv.Atoi(fields[4]); wanted && err == nil && pid > 0 {
			lockers[path] = pid
		}
	}
	return lockers
}

// lockTable gives the lines of /proc/locks, some of them more than once.
//
// Each read resumes at a line's number, so it skips a line if an earlier lock has gone meanwhile.
// A read gives a page at most. If the table takes more, it is read again, for what fell between pages.
func lockTable() string {
	const passes, longestLine = 8, 128
	var table strings.Builder
	page := make([]byte, os.Getpagesize())
	for pass := 1; pass <= passes && table.Len() >= (pass-1)*(len(page)-longestLine); pass++ {
		file, err := os.Open("/proc/locks")
		if err != nil {
			break
		}
		// Each pass begins with a read of another size, which moves the places between pages.
		for size := len(page) / pass; err == nil; size = len(page) {
			var n int
			n, err = file.Read(page[:size])
			table.Write(page[:n])
		}
		file.Close()
	}
	return table.String()
}

// programPath falls back on the link itself, which still runs a file that an update has removed.
func programPath(pid int) (string, error) {
	link := "/proc/" + strconv.Itoa(pid) + "/exe"
	path, err := os.Readlink(link)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(path); err != nil {
		return link, nil
	}
	return path, nil
}
