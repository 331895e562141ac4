package stdio

import (
	"fmt"

	"supercode/bus"
	"supercode/bus/sys/proc"
)

// ProcessSession names the session of a harness that does not tell its commands its id.
func ProcessSession(name, home string, host proc.Description, getenv func(string) string) *bus.Session {
	return &bus.Session{Harness: name, ID: fmt.Sprintf("pid-%d-%d", host.PID, host.Start), Cwd: getenv("PWD"), Home: home, Process: host.Process}
}

// ProviderVariables are the prefixes of the model providers' variables, for a harness that can use any of them.
func ProviderVariables() []string {
	return []string{
		"ANTHROPIC_", "OPENAI_", "AZURE_OPENAI_", "GEMINI_", "GOOGLE_", "OPENROUTER_",
		"MISTRAL_", "GROQ_", "XAI_", "DEEPSEEK_", "CEREBRAS_",
	}
}
