package pi

import (
	"supercode/handlers/harness"
	"supercode/handlers/harness/plugin"
)

// Survey implements harness.SessionFinder, for terminals that have the extension from Registration.
func (Harness) Survey(home string, _ func()) harness.Survey {
	return plugin.Survey{Harness: Name, Home: home}
}

// HomeOf implements harness.SessionFinder.
func (Harness) HomeOf(transcript string) string { return harness.Above(transcript, "sessions") }
