package proc

// UnmapProgram does nothing, as macOS does not count a file's pages against a process.
func UnmapProgram() {}
