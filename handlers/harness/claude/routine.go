package claude

import (
	"regexp"
	"slices"
	"strings"

	"supercode/bus"
)

// routine reports whether a prompt is one that --unattended answers: Claude Code asks only because no rule
// allows the call. A rule, a hook, plan mode, a safety check or a way out of the sandbox means that a person is wanted.
func (p prompt) routine() bool {
	personal := p.AskRule != nil || p.SafetyCheck != nil || p.Interactive || p.DefaultsToNo || p.Unchecked ||
		p.Tool == "ExitPlanMode" || p.Tool == "SandboxNetworkAccess" || p.input().Unsandboxed
	return p.Subtype == toolRequest && p.Tool != questionTool && !personal &&
		slices.Contains([]string{"", compoundReason, "workingDir", "other"}, p.Reason)
}

// compoundReason is all that the prompt for `make && git push` says, even if an ask rule for one part is the cause.
const compoundReason = "subcommandResults"

// asksAbout reports whether one of the user's ask rules may cover a part of a command.
// It does not parse the shell, so it also finds a rule's words where they are only an argument.
func asksAbout(rules []string, command string) bool {
	plain := func(text string) string {
		return bus.OneLine(strings.NewReplacer("\\\n", "", `"`, "", "'", "", `\`, "").Replace(text))
	}
	return slices.ContainsFunc(rules, func(rule string) bool {
		pattern, ok := strings.CutPrefix(rule, "Bash(")
		if !ok {
			return rule == "Bash"
		}
		pattern = plain(strings.TrimSuffix(pattern, ")"))
		pattern = strings.TrimSuffix(strings.TrimSuffix(pattern, ":*"), " *")
		const edge = `[^\w.-]`
		glob := strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
		matched, err := regexp.MatchString("(^|"+edge+")"+glob+"($|"+edge+")", plain(command))
		return matched || err != nil
	})
}
