package proc

import (
	"bufio"
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
)

const utf8Locale = "C.UTF-8"

// HoldingsOf gives what those processes have open. One that has ended, or is another user's, is left out.
func HoldingsOf(pids ...int) (map[int]Holdings, error) {
	all := map[int]Holdings{}
	for _, pid := range pids {
		dir := "/proc/" + strconv.Itoa(pid)
		descriptors, err := os.ReadDir(dir + "/fd")
		if err != nil {
			continue
		}
		var held Holdings
		held.Cwd, _ = os.Readlink(dir + "/cwd")
		sockets := map[string]bool{}
		for _, fd := range descriptors {
			target, _ := os.Readlink(dir + "/fd/" + fd.Name())
			if inode, ok := strings.CutPrefix(target, "socket:["); ok {
				sockets[strings.TrimSuffix(inode, "]")] = true
			} else if info, _ := os.ReadFile(dir + "/fdinfo/" + fd.Name()); bytes.Contains(info, []byte("\nlock:")) {
				held.Locks = append(held.Locks, target)
			}
		}
		if len(sockets) > 0 {
			held.Ports = slices.Concat(listeningPorts(dir+"/net/tcp", sockets), listeningPorts(dir+"/net/tcp6", sockets))
		}
		all[pid] = held
	}
	return all, nil
}

// listeningPorts reads a table of sockets as far as those that listen go, which come first.
func listeningPorts(table string, inodes map[string]bool) (ports []int) {
	const local, state, inode, listening = 1, 3, 9, "0A"
	file, err := os.Open(table)
	if err != nil {
		return nil
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Scan() // the heading
	for lines.Scan() {
		fields := strings.Fields(lines.Text())
		if len(fields) <= inode || fields[state] != listening {
			break
		}
		_, hex, _ := strings.Cut(fields[local], ":")
		if port, err := strconv.ParseUint(hex, 16, 16); err == nil && inodes[fields[inode]] {
			ports = append(ports, int(port))
		}
	}
	return ports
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
