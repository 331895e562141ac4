package pi

import "supercode/handlers/harness"

// Releases implements harness.Versioned.
func (Harness) Releases() harness.Releases {
	return harness.Releases{Tested: "1.11.0", Least: "1.1.0", Lacks: "mail in its terminal"}
}

// LoginProbe implements harness.Authenticated.
func (Harness) LoginProbe(func(string) string) (harness.LoginProbe, bool) {
	return harness.LoginProbe{
		Args: []string{"--list-models"}, LoggedOut: "No models available", Remedy: "run `pi` and then /login, or set a provider's key",
	}, true
}
