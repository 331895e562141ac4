package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/all"
)

// environmentFlags are the variables that the owner adds to those that are always saved.
type environmentFlags struct {
	variables []string
	files     []string
}

func (e *environmentFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&e.variables, "env", nil, "also save `K[=V]`; without a value, this shell's (repeatable)")
	cmd.Flags().StringArrayVar(&e.files, "env-file", nil, "also save the K=V lines of `FILE`")
}

func (e *environmentFlags) given() bool { return len(e.variables)+len(e.files) > 0 }

// capture gives the variables that those harnesses will run with: this process's, then the files', then --env's.
func (e *environmentFlags) capture(harnesses ...harness.Info) (map[string]string, error) {
	saved := map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); isInherited(name, harnesses) && !isIdentity(name) {
			saved[name] = value
		}
	}
	for _, path := range e.files {
		if err := readEnvFile(path, saved); err != nil {
			return nil, err
		}
	}
	for _, entry := range e.variables {
		name, value, given := strings.Cut(entry, "=")
		if !isVariableName(name) {
			return nil, bus.Errorf(bus.Invalid, "--env takes K=V or K, where K is letters, digits and _")
		}
		if !given {
			if value, given = os.LookupEnv(name); !given {
				return nil, bus.Errorf(bus.Invalid, "--env %s: this shell exports no such variable; export it, or write --env %[1]s=VALUE", name)
			}
		}
		saved[name] = value
	}
	for name, value := range saved {
		if isIdentity(name) {
			return nil, bus.Errorf(bus.Invalid, "%s identifies one session, so no agent can be given it; leave it out", name)
		}
		if !utf8.ValidString(name) || !utf8.ValidString(value) {
			return nil, bus.Errorf(bus.Invalid, "the variable %q is not UTF-8 text; correct it or unset it", name)
		}
	}
	return saved, nil
}

// saveEnvironment keeps variables, and this shell's traits, in the home. It connects first, so that a sandbox is reported as one.
func (a *app) saveEnvironment(ctx context.Context, variables map[string]string) (name string, err error) {
	if _, err := a.line.Connect(ctx); err != nil {
		return "", err
	}
	return a.line.Home().SaveEnvironment(home.Environment{Variables: variables, Traits: proc.OwnTraits()})
}

// discardEnvironment undoes saveEnvironment after a request has failed, and gives that failure.
func (a *app) discardEnvironment(name string, failure error) error {
	if errors.Is(failure, client.ErrNoReply) {
		return failure // the request may have been carried out, and need the variables
	}
	return errors.Join(failure, a.line.Home().RemoveEnvironment(name))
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

func isIdentity(name string) bool {
	return name == harness.AgentVariable ||
		slices.ContainsFunc(all.Harnesses(), func(h harness.Harness) bool { return slices.Contains(h.Info().Identity, name) })
}

func isVariableName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	})
}
