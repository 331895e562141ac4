package pi

import "supercode/handlers/harness"

// Releases implements harness.Versioned.
func (Harness) Releases() harness.Releases {
	return harness.Releases{Tested: "0.73.1"}
}

// LoginProbe implements harness.Authenticated.
func (Harness) LoginProbe(func(string) string) (harness.LoginProbe, bool) {
	return harness.LoginProbe{
		Args: []string{"--list-models"}, LoggedOut: "No models available", Remedy: "run `pi` and then /login, or set a provider's key",
	}, true
}
