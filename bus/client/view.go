package client

import (
	"fmt"
	"os"
	"syscall"
)

// ViewProgram is the name under which supercoded is a full-screen view. The
// views are linked there, as their libraries would slow every start of the CLI.
const ViewProgram = "supercode-view"

// ExecView replaces this process with a view. It returns only if that fails.
func ExecView(args ...string) error {
	program, err := findDaemon()
	if err != nil {
		return err
	}
	return fmt.Errorf("%s cannot be run: %w", program, syscall.Exec(program, append([]string{ViewProgram}, args...), os.Environ()))
}
