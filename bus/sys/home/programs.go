package home

// The files of supercode's two programs.
const (
	CLIProgram    = "supercode"
	DaemonProgram = "supercoded"
)

// Program is a path at which the daemon keeps that program at hand, wherever it is installed and whatever a package manager deletes.
func (d Dir) Program(name string) string { return d.Path("bin", name) }

// Keepers is the directory of the keepers' sockets and records.
func (d Dir) Keepers() string { return d.Path("keepers") }
