package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"supercode/bus"
	"supercode/cmd/supercode/plain"
	"supercode/handlers/harness"
	"supercode/handlers/harness/all"
	"supercode/handlers/harness/dotfile"
)

// versionLimit bounds one harness's --version.
const versionLimit = 30 * time.Second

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
			findings[i] = []bus.Finding{checkVersion(ctx, name, program, versioned.Needs())}
			if registrar, ok := h.(harness.Registrar); ok {
				findings[i] = append(findings[i], checkRegistration(name+" tools", registrar.Registration(os.Getenv, server)))
			}
		})
	}
	checks.Wait()
	return slices.Concat(findings...)
}

func checkVersion(ctx context.Context, name, program string, needs []harness.Need) bus.Finding {
	ctx, cancel := context.WithTimeout(ctx, versionLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--version")
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	err := cmd.Run()
	if err != nil && ctx.Err() != nil {
		return bus.Faulty(name, fmt.Sprintf("`%s --version` did not end within %s", program, versionLimit),
			"run it yourself to see what it waits for; on a busy machine, try again")
	}
	printed := stdout.String() + stderr.String()
	words := strings.Fields(printed)
	i := slices.IndexFunc(words, func(word string) bool { return release(word) != nil })
	if err != nil || i < 0 {
		if err != nil {
			printed = err.Error() + ": " + printed
		}
		return bus.Faulty(name, fmt.Sprintf("`%s --version` gave no version: %s", program, plain.Shorten(plain.Line(printed), 300)), "reinstall "+name)
	}
	var unmet []string
	for _, need := range needs {
		if slices.Compare(release(words[i]), release(need.Version)) < 0 {
			unmet = append(unmet, fmt.Sprintf("the %s door is known to work from %s", need.Door, need.Version))
		}
	}
	if len(unmet) > 0 {
		return bus.Faulty(name, fmt.Sprintf("%s is %s, but %s", tilde(program), words[i], strings.Join(unmet, ", and ")), "update "+name)
	}
	return bus.Sound(name, words[i]+" at "+tilde(program))
}

// release gives the three numbers of a version, or nil if the word is none.
func release(word string) []int {
	n := make([]int, 3)
	if _, err := fmt.Sscanf(strings.TrimPrefix(word, "v"), "%d.%d.%d", &n[0], &n[1], &n[2]); err != nil {
		return nil
	}
	return n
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
