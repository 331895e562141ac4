package harness

import "supercode/bus"

// AllCapabilities gives those of a harness that can do everything.
func AllCapabilities() bus.Capabilities {
	return bus.Capabilities{
		Start: true, Resume: true, Attach: true, Input: true, Stream: true,
		Interrupt: true, Steer: true, Respond: true, Images: true,
	}
}
