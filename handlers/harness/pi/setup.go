package pi

import (
	"supercode/bus"
	"supercode/handlers/harness"
)

// Needs implements harness.Versioned.
func (Harness) Needs() []harness.Need {
	return []harness.Need{{Door: bus.RuntimeDoor, Version: "0.73.1"}}
}
