package codex

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/pelletier/go-toml/v2"

	"supercode/bus"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
)

// Permissions implements harness.Configured.
func (Harness) Permissions(session bus.Session, args []string) harness.Permissions {
	// The settings come first, since the command line overrules them.
	started := knownOptions(append(configured(session, args), args...))
	return &permissions{session: session, started: started, path: rollout(session.Transcript)}
}

// configured gives as arguments the settings that bear on a terminal's prompts and its sandbox. It takes the project for
// trusted, which can only hold more mail: by the time that a session sends any, its rollout says what applies.
func configured(session bus.Session, args []string) (overrides []string) {
	files := []string{"/etc/codex/config.toml", filepath.Join(session.Home, "config.toml")}
	if profile := knownOptions(args).profile; profile != "" {
		files = append(files, filepath.Join(session.Home, profile+".config.toml"))
	}
	for _, dir := range projectDirs(session.Cwd) {
		files = append(files, filepath.Join(dir, ".codex", "config.toml"))
	}
	for _, file := range files {
		var config map[string]any
		_ = readTOML(file, &config) // Codex itself does not start with a damaged file
		for _, key := range []string{"approval_policy", "sandbox_mode", "approvals_reviewer", "default_permissions"} {
			if value, isWord := config[key].(string); isWord {
				overrides = append(overrides, "--config="+key+"="+value)
			}
		}
	}
	return overrides
}

// projectDirs gives the directories from the root of cwd's repository down to cwd, or cwd alone if it is in none.
func projectDirs(cwd string) (dirs []string) {
	if !filepath.IsAbs(cwd) {
		return nil
	}
	for dir := cwd; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = slices.Insert(dirs, 0, dir)
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dirs
		}
	}
	return []string{cwd}
}

// readConfig takes a missing config.toml for an empty one.
func readConfig[Config any](home string, config *Config) error {
	return readTOML(filepath.Join(home, "config.toml"), config)
}

func readTOML[Config any](path string, config *Config) error {
	text, _ := os.ReadFile(path)
	return toml.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), config)
}

// permissions follows a terminal. Its rollout has the settings of each turn, and each change of them as it is made.
type permissions struct {
	session bus.Session
	started options

	path   rollout
	offset int64
	// stored is the latest settings in the rollout, or nil if it has none.
	stored *storedSettings
}

// storedSettings are a thread's, in a rollout.
type storedSettings struct {
	Approval json.RawMessage `json:"approval_policy"`
	Reviewer string          `json:"approvals_reviewer"`
	Profile  struct {
		Type  string
		Files struct{ Type string } `json:"file_system"`
	} `json:"permission_profile"`
	Sandbox struct{ Type string } `json:"sandbox_policy"`
}

func (s storedSettings) policy() policy {
	p := policy{ApprovalPolicy: s.Approval, ApprovalsReviewer: s.Reviewer}
	if s.Profile.Type == "disabled" || s.Profile.Files.Type == "unrestricted" || s.Sandbox.Type == fullAccess {
		p.Sandbox.Type = noSandbox
	}
	return p
}

func (p *permissions) Paths() []string {
	if p.path != "" {
		return []string{string(p.path)}
	}
	return p.days()
}

// days gives the directories in which the thread's rollout can be. They go by Codex's local time, which need not be ours.
func (p *permissions) days() (dirs []string) {
	id, err := uuid.Parse(p.session.ID)
	if err != nil {
		return nil
	}
	began := time.Unix(id.Time().UnixTime()).UTC()
	for _, at := range []time.Time{began.AddDate(0, 0, -1), began, began.AddDate(0, 0, 1)} {
		dirs = append(dirs, filepath.Join(p.session.Home, "sessions", at.Format("2006/01/02")))
	}
	return dirs
}

func (p *permissions) Apply(session bus.Session) bus.Session {
	p.catchUp()
	switch {
	case p.stored != nil:
		return p.stored.policy().apply(session)
	case !session.Promptless:
		session.Promptless, session.Sandboxed = p.started.promptless(), p.started.sandboxed()
	}
	return session
}

// settingsWord is in every line of a rollout that has settings.
const settingsWord = `"approval_policy"`

func (p *permissions) catchUp() {
	// A thread that is on no shared server comes without its path.
	for _, dir := range p.days() {
		if p.path != "" {
			break
		}
		files, _ := os.ReadDir(dir)
		if i := slices.IndexFunc(files, func(f os.DirEntry) bool { return strings.HasSuffix(f.Name(), p.session.ID+".jsonl") }); i >= 0 {
			p.path = rollout(filepath.Join(dir, files[i].Name()))
		}
	}
	if p.offset == 0 {
		for r := range p.path.before(harness.TranscriptEnd(string(p.path)), settingsWord) {
			if r.settings() != nil {
				p.offset = r.start
				break
			}
		}
	}
	p.offset, _ = harness.FileLines(string(p.path), p.offset, func(line []byte) { // it keeps the settings that it last had
		if mentions(line, settingsWord) {
			p.stored = cmp.Or(parseRecord(line, 0).settings(), p.stored)
		}
	})
}

// settings gives those that a record states, or nil.
func (r record) settings() *storedSettings {
	if r.Type == "turn_context" {
		return &r.Payload.storedSettings
	}
	if r.event() == "thread_settings_applied" {
		return r.Payload.Settings
	}
	return nil
}

// firstPolicy gives the policy of a thread that has no rollout yet, in which a change of it has left no trace. Only
// thread/resume tells it, and only of a stored thread, which a read of its turns makes it.
func (s *shared) firstPolicy(ctx context.Context, id string) (policy, error) {
	read := struct {
		target
		Turns bool `json:"includeTurns"`
	}{target{Thread: id}, true}
	_, _ = jsonrpc.Call[jsonrpc.Empty](ctx, &s.peer, "thread/read", read) // the resume says whether it worked
	resumed, err := jsonrpc.Call[threadResult](ctx, &s.peer, "thread/resume", threadParams{Thread: id, ExcludeTurns: true})
	_, leaving := jsonrpc.Call[jsonrpc.Empty](ctx, &s.peer, "thread/unsubscribe", target{Thread: id})
	return resumed.policy, errors.Join(err, leaving)
}

// checkFreedom gives harness.ErrFreer if a thread that is about to have its first turn has more freedom than the session is known to have.
func (v *survey) checkFreedom(ctx context.Context, s *shared, session bus.Session, path string) error {
	if session.Freedom() == bus.Free {
		return nil
	}
	for r := range rollout(path).before(harness.TranscriptEnd(path), settingsWord) {
		if settings := r.settings(); settings != nil {
			return freer(settings.policy(), session)
		}
	}
	first, err := s.firstPolicy(ctx, session.ID)
	if err != nil {
		return nil // a release that cannot say is judged by its settings and its command line
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if t := v.threads[session.ID]; t != nil {
		t.first = first
	}
	return freer(first, session)
}

func freer(now policy, session bus.Session) error {
	if now.apply(session).Freedom() > session.Freedom() {
		return harness.ErrFreer
	}
	return nil
}
