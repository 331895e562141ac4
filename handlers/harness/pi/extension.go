package pi

import (
	_ "embed"
	"encoding/json"
	"fmt"
)

var (
	//go:embed session.js
	sessionScript string
	//go:embed hosted.js
	hostedScript string
	//go:embed terminal.js
	terminalScript string
)

// The words by which the scripts are known.
const (
	steerPoint      = "supercode:steer"     // the title of the dialog that reports a finished tool
	untrustedNotice = "supercode:untrusted" // the project's settings were skipped, and nobody chose that
	endEntry        = "supercode-end"       // the transcript's entry for a run that ended without an answer
	beginEntry      = "supercode-begin"     // for the beginning of a run in a terminal
	droppedEntry    = "supercode-dropped"   // and for a steer that a terminal's run ended too soon for
)

// extensionSettings is what the scripts know as `settings`.
type extensionSettings struct {
	MCP    []string          `json:"mcp,omitempty"`
	MCPEnv map[string]string `json:"mcpEnv"`
}

// extension gives the source of an extension whose entry point is in script.
func (s extensionSettings) extension(script string) string {
	settings, _ := json.Marshal(s) // strings always encode
	return fmt.Sprintf("const settings = %s;\n\n%s\n%s", settings, sessionScript, script)
}
