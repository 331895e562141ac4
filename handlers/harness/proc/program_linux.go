package proc

import (
	"os"
	"strconv"
)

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
