package all

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/handlers/harness"
)

// Variables picks from a shell's environment, as K=V, what those harnesses run with.
func Variables(shell []string, harnesses ...harness.Info) map[string]string {
	picked := map[string]string{}
	for _, entry := range shell {
		if name, value, _ := strings.Cut(entry, "="); isInherited(name, harnesses) && !IsIdentity(name) {
			picked[name] = value
		}
	}
	return picked
}

// Environment is what is saved for an agent that runs on the harness own with those variables. For its workers and
// hand-overs it also keeps each other harness's variables: the shell's, and those of own that are that harness's too.
func Environment(shell []string, own string, variables map[string]string) home.Environment {
	shell = slices.DeleteFunc(slices.Clone(shell), func(entry string) bool { return !utf8.ValidString(entry) })
	for name, value := range variables {
		shell = append(shell, name+"="+value)
	}
	env := home.Environment{Variables: variables, Harnesses: map[string]map[string]string{}}
	for _, h := range Harnesses() {
		env.Harnesses[h.Info().Name] = Variables(shell, h.Info())
	}
	if variables != nil {
		env.Harnesses[own] = maps.Clone(variables)
	}
	return env
}

// EnvironmentFor gives the saved environment with which agent, or a worker of it, runs on the harness named to.
func EnvironmentFor(dir home.Dir, agent bus.Agent, to string) (home.Environment, error) {
	env, err := dir.Environment(agent.Environment)
	if err != nil || to == agent.Harness {
		return env, err
	}
	variables, saved := env.Harnesses[to]
	if !saved {
		return env, bus.Errorf(bus.Invalid, "no variables for %s were saved with %s; its owner can save them with "+
			"`supercode agent update %[2]s --refresh-env`, in a shell where %[1]s works", to, agent.Name)
	}
	env.Variables = variables
	return env, nil
}

// IsIdentity reports whether a variable ties a process to one session.
func IsIdentity(name string) bool {
	return name == harness.AgentVariable ||
		slices.ContainsFunc(Harnesses(), func(h harness.Harness) bool { return slices.Contains(h.Info().Identity, name) })
}

func isInherited(name string, harnesses []harness.Info) bool {
	switch name {
	case "PATH", "HOME", "SHELL", "TMPDIR", "SSH_AUTH_SOCK", "LANG", "LANGUAGE", "TZ",
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE":
		return true
	}
	prefixes := []string{"LC_", "XDG_"}
	for _, info := range harnesses {
		prefixes = append(prefixes, info.Variables...)
	}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
