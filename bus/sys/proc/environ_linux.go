package proc

import (
	"os"
	"strconv"
)

func environBlock(pid int) (string, error) {
	block, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return string(block), err
}
