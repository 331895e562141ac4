package codex

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
)

func fill(bytes int) model.Call {
	return model.Call{Name: "fill", Input: fmt.Sprintf(`{"bytes":%d}`, bytes)}
}

func TestEachStepIsHeardBeforeItsOwnResults(t *testing.T) {
	inBothModes(t, func(t *testing.T, l *lab) {
		for _, name := range []string{"new", "resumed"} {
			l.forget()
			l.play(nil, fixed(model.Reply{Shell: "echo $((6 * 7))nd", MCP: fill(3)}), fixed(model.Reply{Text: "more", MCP: fill(4)}))
			l.Turn(t, "go")
			for _, events := range l.wantStory(t, "began input heard call call result result heard call result heard ended") {
				if result := last(events, bus.ToolEnded); result.Tool.Name != "mcp__supercode__fill" || result.Tool.Output != "xxxx" {
					t.Errorf("in a %s session the last result is %+v", name, result.Tool)
				}
			}
			if heard := last(l.stored(t), harness.ModelHeard); heard.At.Before(l.lastRequest().At.Add(-1e6)) {
				t.Errorf("the model heard at %s a request of %s", heard.At, l.lastRequest().At)
			}
			l.spec.Session = l.Conn.Session()
			l.Stop(t)
			l.start(t)
		}
	})
}

func TestAResultIsReportedAsTheModelGetsIt(t *testing.T) {
	limit := Harness{}.Info().ToolResultBytes
	inBothModes(t, func(t *testing.T, l *lab) {
		for _, size := range []int{limit, 200_000} {
			for _, reply := range []model.Reply{{MCP: fill(size)}, {Shell: fmt.Sprintf("head -c %d /dev/zero | tr '\\0' x", size)}} {
				l.prompt(t, reply)
				l.End(t, bus.TurnCompleted)
				got := l.lastRequest().Fresh().Of(model.Result).Text()
				for _, events := range l.wantStory(t, "began input heard call result heard ended") {
					output := last(events, bus.ToolEnded).Tool.Output
					whole := strings.Repeat("x", size)
					// A result that was cut when it was stored loses a few more bytes to the note that says so.
					if (output == whole) != (size == limit) || strings.HasSuffix(got, whole) != (size == limit) || len(output) < limit || len(output) > len(got) {
						t.Errorf("of %d bytes the model got %d, and %d were reported: %.60q", size, len(got), len(output), output)
					}
				}
			}
		}
	})
}

func TestAResultThatOnlyAScriptGetsIsNotReported(t *testing.T) {
	l := newLab(t, "-m", model.CodeMode, "-c",
		fmt.Sprintf(`mcp_servers.other={command=%q,args=["mcp"],required=true,default_tools_approval_mode="approve"}`, must.Have(os.Executable())))
	l.spec.MCP = []string{must.Have(os.Executable()), "mcp"}
	l.start(t).prompt(t, model.Reply{Calls: []model.Call{model.Script(`
		const out = await tools.exec_command({cmd: "echo hidden"}), filled = await tools.mcp__other__fill({bytes: 5});
		text([out.output.length, filled.content[0].text.length, typeof tools.mcp__supercode__fill].join())`)}})
	l.End(t, bus.TurnCompleted)
	for _, events := range l.wantStory(t, "began input heard call result heard ended") {
		if call, result := last(events, bus.ToolStarted).Tool, last(events, bus.ToolEnded).Tool; call.Title != "echo hidden" || result.Output != "7,5,undefined" {
			t.Errorf("the call %+v gave %+v", call, result)
		}
	}
}

func TestAFailedCommandSaysSo(t *testing.T) {
	l := newLab(t).start(t)
	l.prompt(t, model.Reply{Shell: "echo bad; exit 3"})
	l.End(t, bus.TurnCompleted)
	for _, events := range l.wantStory(t, "began input heard call result heard ended") {
		if result := last(events, bus.ToolEnded).Tool; !result.Failed || result.Title != "Exit code 3" || result.Output != "bad\n" {
			t.Errorf("the result is %+v", result)
		}
	}
}
