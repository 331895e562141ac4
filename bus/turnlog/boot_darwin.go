package turnlog

import (
	"cmp"
	"syscall"
)

func bootID() string {
	id, _ := syscall.Sysctl("kern.bootsessionuuid")
	return cmp.Or(id, unknownBoot)
}
