package dotfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"supercode/bus/sys/home"
)

func wanted(format Format, program string) []Setting {
	settings := []Setting{
		Set("servers.supercode.command", program), Set("servers.supercode.args", []string{"mcp"}), Set("servers.supercode.env.HOME", `/a "b"\é`),
	}
	if format != TOML {
		settings = append(settings, Add("permissions.allow", "ours"))
	}
	if format == JSONC {
		for _, tool := range []string{"send", "read"} {
			settings = append(settings, Setting{Path: []string{"rule", tool}, Value: `"allow"`, Rest: "*"})
		}
	}
	return settings
}

type rig struct {
	*testing.T
	file   File
	ledger *Ledger
}

func newRig(t *testing.T, format Format) rig {
	ledger, err := OpenLedger(home.Dir(t.TempDir()), true)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(ledger.Close)
	return rig{t, File{Path: filepath.Join(t.TempDir(), "config"), Format: format}, ledger}
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) put(text string) { r.must(os.WriteFile(r.file.Path, []byte(text), 0o600)) }

func (r rig) text() string {
	data, err := os.ReadFile(r.file.Path)
	r.must(err)
	return string(data)
}

func (r rig) command() string {
	_, d, err := r.file.open()
	r.must(err)
	return d.get([]string{"servers", "supercode", "command"}).plain
}

func (r rig) set(program string) (changes int) {
	r.Helper()
	r.file.Settings = wanted(r.file.Format, program)
	edit, err := r.file.Plan()
	r.must(err)
	r.must(r.ledger.Apply(edit))
	return len(edit.Changes)
}

func (r rig) undo() {
	r.Helper()
	edits, err := r.ledger.PlanUndo([]File{r.file})
	r.must(err)
	for _, edit := range edits {
		r.must(r.ledger.Forget(edit))
	}
}

func TestEveryByteComesBack(t *testing.T) {
	for format, samples := range map[Format][]string{
		JSONC: {
			"", " \n", "{}", "{ }\n", "{\n}\n", `{"z":1,"a":12345678901234567890}`, "{\n\t\"z\": 1 // why\n}\n", "// top\n{\n  // only\n}\n// end",
			"{\n    \"z\": [1, 2,],\n}\n", "{\n  \"servers\": {},\n  \"permissions\": {\"allow\": [ ]}\n}\n", "{\"z\": 1 // why\n}",
			"{\n  \"permissions\": {\n    \"allow\": [\n      \"a\", // first\n      \"b\" /* last */\n    ]\n  }\n}\n",
			`{"rule":"ask"}`, "{\n  \"rule\": \"ask\" // why\n}\n", `{"rule": "allow"}`,
			`{"permissions": {"allow": ["ours"]}}`, `{"servers": {"a": 1}, "servers": {"b": 2}}`,
			"{\n  \"servers\": {\"supercode\": {\"command\": \"super\\u0063ode\", \"timeout\": 5}}\n}\n",
		},
		TOML: {
			"", "\n", "z = 1", "# only a comment", "z = 1 # why\n\n\n", "[servers.other]\n# keep\ncommand = 'a'\n\n[z]\ntext = '''\n[servers.supercode]\n'''\n",
			"[servers]\nother.command = 'a'\n", "[[hooks]]\na = [\n  1, # one\n]\n",
			"[servers.supercode] # mine\ncommand = 'supercode' # why\nargs = [\n  'serve', # old\n]\ntimeout = 5\n\n[z]\n",
			"[servers.\"supercode\"]\ncommand = 'x'\n\n[servers.supercode.env]\nOTHER = '1'",
			"servers = {}\n", "servers = { other = { command = 'a', env = {} } } # why\n[z]\n", "[servers]\nsupercode = { command = 'x', env = { OTHER = '1' } }\n",
			"[servers.supercode]\nenv = { OTHER = '1' }\n", "servers = {\n  other.command = 'a', # why\n}\n",
			"[servers.supercode]\nenv = { HOME = '/old', OTHER = '1' }\n",
		},
	} {
		for _, sample := range samples {
			for _, text := range []string{sample, bom + strings.ReplaceAll(sample, "\n", "\r\n")} {
				t.Run(text, func(t *testing.T) {
					r := newRig(t, format)
					r.put(text)
					if first, again, moved := r.set("/old"), r.set("/old"), r.set("/new"); first == 0 || again != 0 || moved != 1 {
						t.Fatalf("the runs made %d, %d and %d changes:\n%s", first, again, moved, r.text())
					}
					now := r.text()
					if r.command() != `"/new"` || strings.HasPrefix(now, bom) != strings.HasPrefix(text, bom) ||
						strings.Contains(text, "\r\n") && strings.Count(now, "\n") != strings.Count(now, "\r\n") {
						t.Errorf("it became %q", now)
					}
					if r.undo(); r.text() != text {
						t.Errorf("undoing %q gave %q", now, r.text())
					}
				})
			}
		}
	}
}

func TestLayoutFollowsTheFile(t *testing.T) {
	r := newRig(t, JSONC)
	r.put("{\n\t\"permissions\": {\"allow\": [\"a\"]}, // why\n\t\"rule\": \"ask\"\n}\n")
	r.set("/p")
	want := `{
	"permissions": {"allow": ["a", "ours"]}, // why
	"rule": {
		"*": "ask",
		"send": "allow",
		"read": "allow"
	},
	"servers": {
		"supercode": {
			"command": "/p",
			"args": ["mcp"],
			"env": {
				"HOME": "/a \"b\"\\é"
			}
		}
	}
}
`
	if r.text() != want {
		t.Errorf("got:\n%s", r.text())
	}
}

func TestUndoKeepsLaterEdits(t *testing.T) {
	r := newRig(t, JSON)
	r.set("/p")
	r.put(`{"servers":{"supercode":{"command":"/p","timeout":5},"other":1},"permissions":{"allow":["ours","theirs"]}}`)
	if r.undo(); r.text() != `{"servers":{"other":1},"permissions":{"allow":["theirs"]}}` {
		t.Errorf("got %s", r.text())
	}
	r = newRig(t, TOML)
	r.set("/p")
	r.put(r.text() + "\n[servers.supercode.tools.x]\nmode = 'ask'\n\n# theirs\n[z]\n")
	if r.undo(); strings.TrimSpace(r.text()) != "# theirs\n[z]" {
		t.Errorf("got %q", r.text())
	}
}

func TestLinksAndModesStay(t *testing.T) {
	r := newRig(t, TOML)
	kept := filepath.Join(filepath.Dir(r.file.Path), "dotfile")
	r.must(os.Symlink("dotfile", r.file.Path))
	r.set("/p")
	r.undo()
	if _, err := os.Stat(kept); err == nil {
		t.Error("the file that was made is still there")
	}
	r.put("z = 1\n")
	r.must(os.Chmod(kept, 0o664))
	r.set("/p")
	info, err := os.Stat(kept)
	r.must(err)
	if link, _ := os.Readlink(r.file.Path); link != "dotfile" || info.Mode().Perm() != 0o664 || r.command() == "" {
		t.Errorf("the link is to %q, the mode %v and the text %q", link, info.Mode(), r.text())
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		format     Format
		text, says string
	}{
		{JSON, "{\n\"a\": }", "line 2"}, {JSON, `{"a": 1,}`, "trailing comma"}, {JSONC, "[]", "not an object"},
		{JSON, `{"servers": 3}`, "servers is not an object"}, {JSON, `{"permissions": {"allow": "x"}}`, "not a list"},
		{TOML, "a = \n", "line 1"}, {TOML, "a = 1\na = 2\n", "already"}, {TOML, "servers.supercode.timeout = 5\n", "[header]"},
	} {
		r := newRig(t, c.format)
		r.put(c.text)
		r.file.Settings = wanted(c.format, "/p")
		if _, err := r.file.Plan(); err == nil || !strings.Contains(err.Error(), r.file.Path) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%q gave %v", c.text, err)
		}
	}
}

func TestAnotherWriterIsNotOverwritten(t *testing.T) {
	r := newRig(t, JSON)
	r.file.Settings, r.file.Lock = wanted(JSON, "/p"), r.file.Path+".lock"
	edit, err := r.file.Plan()
	r.must(err)
	r.must(os.Mkdir(r.file.Lock, 0o700))
	if err := edit.Write(); !errors.Is(err, ErrContended) {
		t.Errorf("under another's lock it gave %v", err)
	}
	r.must(os.Remove(r.file.Lock))
	r.put(`{"theirs":1}`)
	if err := edit.Write(); !errors.Is(err, ErrContended) || r.text() != `{"theirs":1}` {
		t.Errorf("it gave %v, and left %s", err, r.text())
	}
}
