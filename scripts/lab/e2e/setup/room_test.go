// Package setup tests `setup`, `doctor` and `open` with the real harnesses and their terminal UIs.
package setup

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// room is a world whose model answers "say-X" with "said-X", and "mail-X" by sending "mailed-X" to the owner.
type room struct {
	*world.World
	*testing.T
	// held lets go of the answer to "hold-X".
	held chan struct{}
}

func newRoom(t *testing.T, harnesses ...string) room {
	t.Parallel()
	r := room{world.ForTest(t, harnesses...), t, make(chan struct{})}
	r.must("agent", "create", "desk")
	cue := regexp.MustCompile(`(say|mail|hold)-(\w+)`)
	r.Model.Script(func(request model.Request) model.Reply {
		cues := cue.FindAllStringSubmatch(request.Fresh().Text(), -1)
		if request.AfterTool() {
			return model.Reply{Text: "It was sent."}
		}
		if request.Side || len(cues) == 0 {
			return model.Reply{}
		}
		switch last := cues[len(cues)-1]; last[1] {
		case "mail":
			return model.Reply{MCP: model.Tool("send_message", model.Mail{To: "desk", Message: "mailed-" + last[2]})}
		case "hold":
			return model.Reply{Hold: r.held}
		default:
			return model.Reply{Text: "said-" + last[2]}
		}
	})
	return r
}

func (r room) must(args ...string) string {
	r.Helper()
	return r.Must(r.T, args...)
}

func (r room) read(path string) string {
	r.Helper()
	text, err := os.ReadFile(path)
	must.Pass(r.T, err)
	return string(text)
}

func (r room) write(path, text string) {
	r.Helper()
	must.Pass(r.T, os.WriteFile(path, []byte(text), 0o700))
}

func (r room) shows(text string, wanted ...string) {
	r.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			r.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func (r room) exits(status int, args ...string) string {
	r.Helper()
	result := r.World.Run(args...)
	if result.Code != status {
		r.Fatalf("want status %d: %s", status, result)
	}
	return result.Stdout + result.Stderr
}

// mailed waits for the next message to desk, and gives who sent it.
func (r room) mailed(body string) string {
	r.Helper()
	mail := world.MustJSON[[]bus.Message](r.T, r.World, "message", "inbox", "--as", "desk", "--wait", "--timeout", "60s")
	if len(mail) != 1 || mail[0].Body != body {
		r.Fatalf("want %s, got %+v", body, mail)
	}
	return mail[0].FromName
}

func (r room) toolsOnce(request model.Request) {
	r.Helper()
	if n := strings.Count(strings.Join(request.Tools, " "), "send_message"); n != 1 {
		r.Errorf("send_message is offered %d times: %v", n, request.Tools)
	}
}
