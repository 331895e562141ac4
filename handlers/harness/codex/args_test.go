package codex

import (
	"fmt"
	"strings"
	"testing"

	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

func TestPromptless(t *testing.T) {
	for args, want := range map[string]bool{
		"":       false,
		"--yolo": true,
		"--dangerously-bypass-approvals-and-sandbox": true,
		"-a never":                               true,
		"-anever":                                true,
		"--ask-for-approval=never":               true,
		`-c approval_policy="never"`:             true,
		"--config=approval_policy=never":         true,
		"-c approval_policy=never -a on-request": false,
		"-s danger-full-access":                  true,
		"-c sandbox_mode='danger-full-access'":   true,
		"--approve-for-me":                       true,
		"-s workspace-write -m never":            false,
	} {
		if got := (Harness{}).Info().Promptless(strings.Fields(args)); got != want {
			t.Errorf("%q is promptless: %t", args, got)
		}
	}
}

func TestAnArgumentWithNoEffectIsRefusedByName(t *testing.T) {
	for _, arg := range []string{"--profile", "-C", "--oss", "resume", "--model"} {
		if _, err := parseArgs([]string{arg}); !strings.Contains(strings.Split(fmt.Sprint(err), ";")[0], arg) {
			t.Errorf("%s gave %v", arg, err)
		}
	}
}

func TestRole(t *testing.T) {
	for line, want := range map[string]harness.Role{
		"codex app-server":           harness.Host,
		"codex-aarch64-a":            harness.Host,
		"node /usr/bin/codex":        harness.Wrapper,
		"MainThread bin/codex.js -h": harness.Wrapper,
		"node server.js codex":       harness.Stranger,
		"vim codex":                  harness.Stranger,
		"codex-code-mode":            harness.Stranger,
	} {
		args := strings.Fields(line)
		if got := (Harness{}).Role(proc.Description{Name: args[0], Args: func() []string { return args }}); got != want {
			t.Errorf("%q has role %d, want %d", line, got, want)
		}
	}
}
