package proc

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"
)

// environBlock skips the count of arguments, the program's path and the arguments. An empty string ends the variables.
func environBlock(pid int) (string, error) {
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return "", err
	}
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	rest = strings.TrimLeft(rest, "\x00")
	for range binary.NativeEndian.Uint32(raw) {
		_, rest, _ = strings.Cut(rest, "\x00")
	}
	block, _, _ := strings.Cut(strings.TrimLeft(rest, "\x00"), "\x00\x00")
	return block, nil
}
