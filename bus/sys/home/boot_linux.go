package home

import (
	"cmp"
	"os"
	"strings"
)

// BootID names this boot of the machine.
func BootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return cmp.Or(strings.TrimSpace(string(id)), UnknownBoot)
}
