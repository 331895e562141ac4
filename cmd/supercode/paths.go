package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// tilde shortens a path under the user's home.
func tilde(path string) string {
	if user := os.Getenv("HOME"); len(user) > 1 && strings.HasPrefix(path+"/", user+"/") {
		return "~" + path[len(user):]
	}
	return path
}

// lastingPath names this program as its user does. Package managers keep each
// release in a directory of its own, so only the link to it survives an upgrade.
func lastingPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	running, err := os.Stat(self)
	if err != nil {
		return "", err
	}
	for _, name := range []string{"supercode", os.Args[0]} {
		path, _ := exec.LookPath(name)
		if info, err := os.Stat(path); err == nil && os.SameFile(info, running) {
			return filepath.Abs(path)
		}
	}
	return self, nil
}
