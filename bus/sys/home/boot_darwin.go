package home

import (
	"cmp"
	"syscall"
)

// BootID names this boot of the machine.
func BootID() string {
	id, _ := syscall.Sysctl("kern.bootsessionuuid")
	return cmp.Or(id, UnknownBoot)
}
