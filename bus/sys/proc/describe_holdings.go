package proc

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// Holdings is what a running process has open.
type Holdings struct {
	Cwd string
	// Locks is the real paths of the files that it holds locked. macOS does not record that, so there it is every open file.
	Locks []string
	// Ports is the TCP ports on which it listens.
	Ports []int
}

// All gives every running process.
func All() (all []Description) {
	for _, s := range table() {
		if !s.zombie {
			all = append(all, s.describe())
		}
	}
	return all
}

// askLsof is HoldingsOf by way of lsof(8), which macOS ships. Its libproc is out of reach without cgo.
func askLsof(program string, pids []int) (map[int]Holdings, error) {
	if len(pids) == 0 {
		return nil, nil
	}
	list := make([]string, len(pids))
	for i, pid := range pids {
		list[i] = strconv.Itoa(pid)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	lsof := exec.CommandContext(ctx, program, "-nPw", "-F", "0pfPnT", "-Ts", "-p", strings.Join(list, ","))
	lsof.Env = []string{"LC_ALL=" + utf8Locale} // in another it would escape the letters of a path that are not ASCII
	out, err := lsof.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) { // 1: a process has ended
		return nil, fmt.Errorf("lsof cannot tell what processes have open: %w", err)
	}
	return parseLsof(string(out)), nil
}

// parseLsof reads a line for each process, and after it one for each of its files. A field is a letter and a value.
func parseLsof(out string) map[int]Holdings {
	all := map[int]Holdings{}
	var pid int
	for line := range strings.SplitSeq(out, "\x00\n") {
		fields := map[byte]string{}
		for field := range strings.SplitSeq(line, "\x00") {
			if field != "" {
				fields[field[0]] = field[1:]
			}
		}
		if id, err := strconv.Atoi(fields['p']); err == nil {
			pid = id
		}
		held, name := all[pid], fields['n']
		_, notDescriptor := strconv.Atoi(fields['f'])
		port, notPort := strconv.Atoi(name[strings.LastIndexByte(name, ':')+1:])
		switch {
		case fields['f'] == "cwd":
			held.Cwd = name
		case fields['P'] == "TCP" && fields['T'] == "ST=LISTEN" && notPort == nil:
			held.Ports = append(held.Ports, port)
		case notDescriptor == nil && strings.HasPrefix(name, "/"):
			held.Locks = append(held.Locks, name)
		default:
			continue
		}
		all[pid] = held
	}
	return all
}
