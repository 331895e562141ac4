package proc

import "os"

// Orphan gives the variables with which the top of this process's tree was started, which is the process
// that init or a user's systemd has as its child. detached is false if this process has a terminal.
func Orphan() (variables []string, detached bool) {
	if terminal, err := os.Open("/dev/tty"); err == nil {
		terminal.Close()
		return nil, false
	}
	top := os.Getpid()
	for ancestor := range Ancestors() {
		if ancestor.PID == 1 || ancestor.Name == "systemd" {
			return environment(top), true
		}
		top = ancestor.PID
	}
	return nil, false
}
