package client

import (
	"fmt"
	"os"
	"syscall"
)

// The names under which supercoded is a client and no daemon. These clients are
// linked there, as their libraries would slow every start of the CLI.
const (
	ViewProgram  = "supercode-view"
	ToolsProgram = "supercode-mcp"
)

// Exec replaces this process with the client of that name. It returns only if that fails.
func Exec(name string, args ...string) error {
	program, err := findDaemon()
	if err != nil {
		return err
	}
	return fmt.Errorf("%s cannot be run: %w", program, syscall.Exec(program, append([]string{name}, args...), os.Environ()))
}
