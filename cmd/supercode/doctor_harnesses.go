package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/sys/dotfile"
	"supercode/cmd/supercode/plain"
	"supercode/handlers/harness"
	"supercode/handlers/harness/all"
)

// probeLimit bounds one run of a harness's program.
const probeLimit = 30 * time.Second

// checkHarnesses asks them all at once, as some take a second to start.
func checkHarnesses(ctx context.Context, server harness.Server) []bus.Finding {
	harnesses := all.Harnesses()
	findings := make([][]bus.Finding, len(harnesses))
	var checks sync.WaitGroup
	for i, h := range harnesses {
		versioned, ok := h.(harness.Versioned)
		if !ok {
			continue
		}
		checks.Go(func() {
			name := h.Info().Name
			program, err := installed(h)
			if err != nil {
				findings[i] = []bus.Finding{bus.Sound(name, "not installed")}
				return
			}
			findings[i] = []bus.Finding{checkVersion(ctx, name, program, versioned.Releases())}
			if login, ok := h.(harness.Authenticated); ok && findings[i][0].OK {
				findings[i] = append(findings[i], checkLogin(ctx, name+" login", program, login)...)
			}
			if registrar, ok := h.(harness.Registrar); ok {
				findings[i] = append(findings[i], checkRegistration(name+" tools", registrar.Registration(os.Getenv, server)))
			}
		})
	}
	checks.Wait()
	return slices.Concat(findings...)
}

// probe runs a program, and gives all that it printed.
func probe(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	err := cmd.Run()
	if err != nil {
		err = cmp.Or(ctx.Err(), err)
	}
	return stdout.String() + stderr.String(), err
}

func checkVersion(ctx context.Context, name, program string, known harness.Releases) bus.Finding {
	printed, err := probe(ctx, program, "--version")
	if errors.Is(err, context.DeadlineExceeded) {
		return bus.Faulty(name, fmt.Sprintf("`%s --version` did not end within %s", program, probeLimit),
			"run it yourself to see what it waits for; on a busy machine, try again")
	}
	words := strings.Fields(printed)
	i := slices.IndexFunc(words, func(word string) bool { return harness.Release(word) != nil })
	if err != nil || i < 0 {
		if err != nil {
			printed = err.Error() + ": " + printed
		}
		return bus.Faulty(name, fmt.Sprintf("`%s --version` gave no version: %s", program, plain.Shorten(plain.Line(printed), 300)), brokenRemedy(name, program))
	}
	found := words[i] + " at " + tilde(program)
	if former := harness.Release(known.FormerTested); former != nil && harness.Release(words[i])[0] <= former[0] {
		known.Tested = known.FormerTested
	}
	switch against := slices.Compare(harness.Release(words[i]), harness.Release(known.Tested)); {
	case slices.Compare(harness.Release(words[i]), harness.Release(known.Least)) < 0:
		return bus.Faulty(name, fmt.Sprintf("%s; before %s, %s", found, known.Least, known.Lacks), "update "+name)
	case against < 0:
		return bus.Warning(name, found+", older than the tested "+known.Tested, "if mail does not reach it, update "+name)
	case against > 0:
		return bus.Sound(name, found+", newer than the tested "+known.Tested)
	}
	return bus.Sound(name, found)
}

// brokenRemedy is for a program that does not run. One that npm installed fails in the same way under too old a Node.js.
func brokenRemedy(name, program string) string {
	remedy := "reinstall " + name
	file, err := os.Open(program)
	if err != nil {
		return remedy
	}
	defer file.Close()
	first, _, _ := bufio.NewReader(file).ReadLine()
	if bytes.HasPrefix(first, []byte("#!")) && bytes.HasSuffix(bytes.TrimSpace(first), []byte("node")) {
		return "check that `node --version` is a release that " + name + " supports; if it is, " + remedy
	}
	return remedy
}

// checkLogin finds no fault: a harness may be installed and never used, and a hosted agent may have a key of its own.
func checkLogin(ctx context.Context, check, program string, h harness.Authenticated) []bus.Finding {
	login, telling := h.LoginProbe(os.Getenv)
	if !telling {
		return nil
	}
	switch printed, err := probe(ctx, program, login.Args...); {
	case strings.Contains(printed, login.LoggedOut):
		return []bus.Finding{bus.Warning(check, "it is logged out in this shell", login.Remedy)}
	case err != nil:
		return []bus.Finding{bus.Warning(check, "it did not say: "+err.Error(), "run `"+tilde(program)+" "+strings.Join(login.Args, " ")+"` to see why")}
	}
	return []bus.Finding{bus.Sound(check, "it has a login or a key")}
}

func checkRegistration(check string, files []dotfile.File) bus.Finding {
	edits, err := dotfile.Plan(files)
	if err != nil {
		return bus.Faulty(check, err.Error(), "correct the file, then run `supercode setup`")
	}
	for _, edit := range edits {
		if len(edit.Changes) == 0 {
			continue
		}
		change := edit.Changes[0]
		detail := fmt.Sprintf("%s lacks %s", tilde(edit.Path), change)
		if change.Former != "" {
			detail = fmt.Sprintf("%s has %s in place of %s", tilde(edit.Path), change.Former, change)
		}
		return bus.Faulty(check, detail, "supercode setup")
	}
	return bus.Sound(check, "registered and pre-approved in "+tilde(files[0].Path))
}
