package proc

// Installed finds a command's program as Launch would, in that PATH and from that directory.
func Installed(program, path, dir string) (string, error) { return lookPath(program, path, dir) }
