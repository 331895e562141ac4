package codex

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// Codex's names for its approval policies, sandboxes and reviewers.
const (
	never          = "never"
	onRequest      = "on-request"
	workspaceWrite = "workspace-write"
	fullAccess     = "danger-full-access"
	autoReview     = "auto_review"
)

// options are the arguments of `codex`, most of which `codex app-server` does not take.
type options struct {
	model, sandbox, approval, reviewer, profile string

	overrides, enabled, disabled, dirs []string
	strict                             bool
}

// parseArgs refuses, by name, each argument that would have no effect on a hosted session.
func parseArgs(args []string) (options, error) { return parseOptions(args, false) }

// knownOptions reads any command line, a terminal's included, and passes over what a hosted Codex would refuse.
func knownOptions(args []string) options {
	o, _ := parseOptions(args, true)
	return o
}

func parseOptions(args []string, lenient bool) (options, error) {
	var o options
	flags := pflag.NewFlagSet(program, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = lenient
	flags.StringArrayVarP(&o.overrides, "config", "c", nil, "")
	flags.StringArrayVar(&o.enabled, "enable", nil, "")
	flags.StringArrayVar(&o.disabled, "disable", nil, "")
	flags.StringArrayVar(&o.dirs, "add-dir", nil, "")
	flags.StringVarP(&o.model, "model", "m", "", "")
	flags.StringVarP(&o.sandbox, "sandbox", "s", "", "")
	flags.StringVarP(&o.approval, "ask-for-approval", "a", "", "")
	flags.BoolVar(&o.strict, "strict-config", false, "")
	yolo := flags.Bool("yolo", false, "")
	flags.BoolVar(yolo, "dangerously-bypass-approvals-and-sandbox", false, "")
	review := flags.Bool("approve-for-me", false, "")
	search := flags.Bool("search", false, "")
	// A hosted session has no screen and no shared daemon anyway.
	flags.Bool("no-alt-screen", false, "")
	flags.Bool("no-daemon", false, "")

	if lenient {
		flags.StringVarP(&o.profile, "profile", "p", "", "")
	}

	err := flags.Parse(args)
	if err == nil && flags.NArg() > 0 {
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if err != nil && !lenient {
		return o, fmt.Errorf("a hosted Codex cannot take its arguments (%w); it takes -c, --enable, --disable, --strict-config, "+
			"--model, --sandbox, --ask-for-approval, --approve-for-me, --yolo, --add-dir and --search", err)
	}
	if *search {
		o.overrides = append(o.overrides, `web_search="live"`)
	}
	if *review {
		o.approval, o.sandbox, o.reviewer = cmp.Or(o.approval, onRequest), cmp.Or(o.sandbox, workspaceWrite), autoReview
	}
	if *yolo {
		o.approval, o.sandbox = never, fullAccess
	}
	// A resumed thread keeps its last settings unless the request itself names others.
	o.model = cmp.Or(o.model, o.override("model"))
	o.sandbox = cmp.Or(o.sandbox, o.override("sandbox_mode"))
	if policy := o.override("approval_policy"); policy == never || policy == onRequest {
		o.approval = cmp.Or(o.approval, policy)
	}
	return o, nil
}

// override gives the last value that -c sets for a key whose values are plain words.
func (o options) override(key string) string {
	for _, override := range slices.Backward(o.overrides) {
		if name, value, _ := strings.Cut(override, "="); strings.TrimSpace(name) == key {
			return strings.Trim(value, " \t\"'")
		}
	}
	return ""
}

// promptless is also true with no sandbox, since Codex asks only in order to leave one.
func (o options) promptless() bool {
	return o.approval == never || !o.sandboxed()
}

// sandboxed is false if a model reviews the requests to leave the sandbox, since no person then stands in the way.
func (o options) sandboxed() bool {
	reviewer := cmp.Or(o.reviewer, o.override("approvals_reviewer"), "user")
	return o.sandbox != fullAccess && reviewer == "user" && o.override("default_permissions") != ":"+fullAccess
}

func (o options) serverArgs() []string {
	var args []string
	for _, override := range o.overrides {
		args = append(args, "--config="+override)
	}
	for _, feature := range o.enabled {
		args = append(args, "--enable="+feature)
	}
	for _, feature := range o.disabled {
		args = append(args, "--disable="+feature)
	}
	if o.strict {
		args = append(args, "--strict-config")
	}
	return args
}
