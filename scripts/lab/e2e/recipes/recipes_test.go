// Package recipes runs the examples of the guides and the reference pages, and tries the completions in bash.
package recipes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/scripts/lab/manual"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

const (
	prompt   = "Ask reviewer whether HEAD is safe to ship."
	question = "Is the change in HEAD safe to ship?"
	change   = "return text[0]"
	verdict  = "Not yet: Parse panics on empty input."
	guarded  = "Migrate the database."
)

// script plays every agent. The reviewer has its verdict only once it has seen the change.
func script(r model.Request) model.Reply {
	switch told := r.Fresh(); {
	case r.Side:
	case told.Has(prompt):
		return model.Reply{MCP: model.Tool("ask_agent", model.Mail{To: "reviewer", Message: question})}
	case told.Has(question):
		return model.Reply{Shell: "git --no-pager show HEAD"}
	case told.Has(change):
		ids := envelope.IDs(r.Of(model.User).Text())
		return model.Reply{MCP: model.Tool("send_message", model.Mail{ReplyTo: ids[len(ids)-1], Message: verdict})}
	case told.Has(verdict):
		return model.Reply{Text: "The reviewer says: " + verdict}
	case told.Has("Is HEAD safe to ship?"):
		return model.Reply{Text: verdict}
	case told.Has(guarded):
		return model.Reply{Guarded: "touch migrated"}
	case told.Has("List the untested"):
		_, part, _ := strings.Cut(told.Text(), "functions of the ")
		part, _, _ = strings.Cut(part, ".")
		return model.Reply{Text: "The " + part + " has none."}
	}
	return model.Reply{}
}

// newWorld is the laptop of the manual's reader, in a repository.
func newWorld(t *testing.T, harnesses ...string) *world.World {
	t.Helper()
	w := world.ForTest(t, harnesses...)
	w.Model.Script(script)
	cache, err := os.UserCacheDir()
	must.Pass(t, err)
	w.Env["PATH"] += ":" + filepath.Join(cache, "supercode", "tools") // where scripts/install-tools puts nats
	must.Pass(t, w.Configure("machine = 'laptop'\n"))
	w.Must(t, "agent", "rename", world.MustJSON[bus.Peer](t, w, "whoami").Name, "me")
	must.Pass(t, manual.Start(w, manual.Example{Script: `git init -q -b main; git config user.name me; git config user.email me@example.com
		echo '` + change + `' >parse.go; git add .; git commit -qm 'Add the parser'`}).Wait().Err())
	return w
}

func TestRecipes(t *testing.T) {
	w := newWorld(t, "claude-code", "codex", "pi")
	r := manual.Read(t, w, "docs/recipes.md")
	connectAndReview(t, r)
	r.Next(t) // the fan-out

	r.Next(t) // the git hook
	r.Told(t, "New commit: Handle empty input")

	useNATS(t, r)
	examples := manual.Read(t, w, "docs/bus.md")
	for _, want := range []string{`"state":"delivered"`, `"type":"mail.stored"`} {
		if output := examples.Next(t); !strings.Contains(output, want) || strings.Contains(output, `"error"`) {
			t.Errorf("an example of docs/bus.md did not give %s: %s", want, output)
		}
	}
	diagnose(t, manual.Read(t, w, "docs/troubleshooting.md"))
	if typo := w.Run("message", "send", "ae1", "hello"); !strings.Contains(typo.Stderr, "`supercode who` lists them") {
		t.Errorf("a name that is nothing like \"me\" got no way forward: %v", typo)
	}
	// This bash has not loaded the bash-completion package.
	complete(t, w, `eval "$(supercode completion bash)"`, "bash", "--norc")
}

func connectAndReview(t *testing.T, r *manual.Reader) {
	r.Next(t)
	terminal.CodexServerForTest(t, r.World)
	lead := terminal.ClaudeForTest(t, r.World, terminal.Options{})
	reviewer := terminal.CodexForTest(t, r.World, terminal.Options{})
	r.Becomes(t, "claude-code-work", bus.SessionIdle)
	r.Becomes(t, "codex-work", bus.SessionIdle)
	r.Next(t)
	r.Next(t)
	r.Told(t, "Main is green again.")
	r.Becomes(t, "reviewer", bus.SessionIdle)

	lead.MustSubmit(t, prompt)
	lead.MustShow(t, "The reviewer says: "+verdict)
	reviewer.MustShow(t, question)
	r.Next(t)
}

func useNATS(t *testing.T, r *manual.Reader) {
	subscribe, publish := r.Take(t), r.Take(t)
	subscriber := manual.Start(r.World, subscribe)
	// The CLI gives no sign once the server has its subscription, so publish until it hears.
	for heard, ctx := false, world.Context(t); !heard; {
		r.Compare(t, publish, manual.Start(r.World, publish).Wait())
		select {
		case <-subscriber.Done:
			heard = true
		default:
			must.Pass(t, ctx.Err())
		}
	}
	r.Compare(t, subscribe, subscriber.Wait())
	r.Told(t, "The build is red.")
	r.Next(t)
}

func diagnose(t *testing.T, r *manual.Reader) {
	r.Must(t, "message", "send", "parser", guarded)
	r.Becomes(t, "parser", bus.SessionWaiting)
	for range 3 {
		r.Next(t)
	}
	r.Told(t, "Then run the tests.")
	if _, err := os.Stat(r.Workspace + "/migrated"); err != nil {
		t.Errorf("the approved command did not run: %v", err)
	}
}

// complete presses Tab in a shell, after the line that loads its completions. The world has a reviewer and a hosted printer.
func complete(t *testing.T, w *world.World, load, program string, args ...string) {
	w.Must(t, "agent", "create", "night shift")
	shell := terminal.ForTest(t, w, terminal.Options{}, program, args...)
	must.Pass(t, shell.Type(load+"; echo loa''ded\n"))
	shell.MustShow(t, "loaded")
	for typed, want := range map[string]string{
		"message send rev":             "message send reviewer",
		"message ask ni":               `message ask night\ shift`,
		"attach pri":                   "attach printer",
		"message inbox --as ni":        `--as night\ shift`,
		"agent create x --harness=cod": "--harness=codex",
	} {
		must.Pass(t, shell.Type("supercode "+typed+"\t"))
		shell.MustShow(t, want)
		shell.MustPress(t, "C-u")
	}
}
