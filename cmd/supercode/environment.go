package main

import (
	"context"
	"errors"
	"maps"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/all"
	"supercode/handlers/sessions/launch"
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
// agent is the name of the one agent that they are for, if there is just one.
func (e *environmentFlags) capture(agent string, harnesses ...harness.Info) (map[string]string, error) {
	saved := all.Variables(os.Environ(), harnesses...)
	maps.Copy(saved, launchVariables(agent))
	return e.captureOver(saved)
}

// captureOver gives saved, with the files' variables and then --env's on top.
func (e *environmentFlags) captureOver(saved map[string]string) (map[string]string, error) {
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
		if all.IsIdentity(name) {
			return nil, bus.Errorf(bus.Invalid, "%s identifies one session, so no agent can be given it; leave it out", name)
		}
		if !utf8.ValidString(name) || !utf8.ValidString(value) {
			return nil, bus.Errorf(bus.Invalid, "the variable %q is not UTF-8 text; correct it or unset it", name)
		}
	}
	return saved, nil
}

// launchVariables gives this shell's variables for an agent's launch record, unless the shell is another agent's.
func launchVariables(agent string) map[string]string {
	variables := map[string]string{}
	if owner := os.Getenv(harness.AgentVariable); owner != "" && !strings.EqualFold(owner, agent) {
		return variables
	}
	for _, name := range launch.OptionalVariables() {
		if value := os.Getenv(name); value != "" {
			variables[name] = value
		}
	}
	return variables
}

// saveEnvironment keeps env, with this shell's traits, in the home. It connects first, so that a sandbox is reported as one.
func (a *app) saveEnvironment(ctx context.Context, env home.Environment) (name string, err error) {
	if _, err := a.line.Connect(ctx); err != nil {
		return "", err
	}
	env.Traits = proc.OwnTraits()
	return a.line.Home().SaveEnvironment(env)
}

// discardEnvironment undoes saveEnvironment after a request has failed, and gives that failure.
func (a *app) discardEnvironment(name string, failure error) error {
	if errors.Is(failure, client.ErrNoReply) {
		return failure // the request may have been carried out, and need the variables
	}
	return errors.Join(failure, a.line.Home().RemoveEnvironment(name))
}

func isVariableName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	})
}
