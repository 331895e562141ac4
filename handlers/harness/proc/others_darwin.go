package proc

// Cwd gives a process's working directory, which macOS tells only through libproc.
func Cwd(int) string { return "" }

// Lockers gives the process that holds flock(2) on each of those files, which macOS does not record.
func Lockers([]string) map[string]int { return nil }
