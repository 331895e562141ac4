package claude

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
)

// freeShell reports whether the rules of these settings and of a command line let every shell command run unasked.
func (s settings) freeShell(args []string) bool {
	blanket := func(rule string) bool {
		return slices.Contains([]string{"Bash", "Bash(*)", "Bash(:*)", "Bash()"}, rule)
	}
	allowed := slices.Concat(s.allow, rulesIn(args, "--allowedTools", "--allowed-tools"))
	barred := slices.Concat(s.ask, s.deny, rulesIn(args, "--disallowedTools", "--disallowed-tools"))
	return slices.ContainsFunc(allowed, blanket) && !slices.ContainsFunc(barred, blanket)
}

// rulesIn gives the rules that follow these options, each of which takes any number of lists.
func rulesIn(args []string, options ...string) (rules []string) {
	taking := false
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			name, joined, _ := strings.Cut(arg, "=")
			taking, arg = slices.Contains(options, name), joined
		}
		if taking {
			rules = append(rules, listedRule.FindAllString(arg, -1)...)
		}
	}
	return rules
}

var listedRule = regexp.MustCompile(`[^\s,(]+(\([^)]*\))?`)

// Permissions implements harness.Configured.
func (Harness) Permissions(session bus.Session, args []string) harness.Permissions {
	p := &permissions{session: session, args: args}
	started := settingsOf(session.Home, session.Cwd, args).withMode(args)
	p.bypasses = bypasses(started)
	p.mayBypass = p.bypasses || slices.Contains(args, "--allow-dangerously-skip-permissions")
	entry, _ := ReadEntry(filepath.Join(Registry(session.Home), strconv.Itoa(session.Process.PID)+".json"))
	p.started = time.UnixMilli(entry.StartedAt)
	return p
}

// permissions follows a terminal. Claude Code takes up a change of its settings at once, and offers bypass mode only if it was started so.
type permissions struct {
	session   bus.Session
	args      []string
	started   time.Time
	mayBypass bool

	// bypasses is the mode of its last prompt, or else that in which it started. offset is how far its transcript has been read.
	bypasses bool
	offset   int64
}

func (p *permissions) Paths() []string {
	// One that is missing would be watched through the project's directory. The next turn brings a look anyway.
	paths := slices.DeleteFunc(settingsFiles(p.session.Home, p.session.Cwd), func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
	if p.mayBypass && p.session.Transcript != "" {
		paths = append(paths, p.session.Transcript)
	}
	return paths
}

func (p *permissions) Apply(session bus.Session) bus.Session {
	if p.mayBypass {
		p.offset, _ = harness.FileLines(p.session.Transcript, p.offset, p.read) // it keeps the mode that it last had
	}
	s := settingsOf(p.session.Home, p.session.Cwd, p.args)
	session.Promptless = p.bypasses || s.freeShell(p.args)
	// A switch of mode is stored only with the next prompt. Unless it is set to accept all mail, Claude Code holds mail in bypass mode itself.
	session.Switchable = p.mayBypass && s.Inbound == "accept"
	return session
}

func (p *permissions) read(line []byte) {
	if !bytes.Contains(line, []byte(`"permissionMode"`)) {
		return
	}
	prompt := harness.Parse[struct {
		Timestamp      time.Time
		PermissionMode string
		IsSidechain    bool
	}](line)
	if prompt.PermissionMode != "" && !prompt.IsSidechain && prompt.Timestamp.After(p.started) {
		p.bypasses = prompt.PermissionMode == bypassMode
	}
}
