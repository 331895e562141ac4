package web

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/browser"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

const (
	agent   = "painter"
	options = `"options":[{"label":"Red","description":"warm"},{"label":"Blue","description":"cold"}]`
)

// day is an owner who has only the page. The steps share one agent, and each leaves it idle.
type day struct {
	*stage
	harness string
	args    []string
	// questions asks about the walls and the door. The model is told the answers as walls and door.
	questions   model.Call
	walls, door string
}

func TestAnOwnersDay(t *testing.T) {
	darkPhone := browser.Phone
	darkPhone.Dark = true
	for name, c := range map[string]struct {
		screen browser.Screen
		day    day
	}{
		"desktop": {browser.Desktop, day{
			harness: "claude-code", walls: `"Walls?"="Blue"`, door: `"Door?"="Green"`,
			questions: model.Call{Name: "AskUserQuestion", Input: `{"questions":[{"question":"Walls?","header":"Walls","multiSelect":false,` + options +
				`},{"question":"Door?","header":"Door","multiSelect":false,` + options + `}]}`},
		}},
		"phone": {darkPhone, day{
			harness: "codex", args: []string{"--", "--enable", "default_mode_request_user_input"}, walls: `"walls":{"answers":["Blue"]}`, door: `"door":{"answers":["Green"]}`,
			questions: model.Call{Namespace: "message_user", Name: "request_user_input", Input: `{"questions":[{"id":"walls","question":"Walls?","header":"Walls",` + options +
				`},{"id":"door","question":"Door?","header":"Door",` + options + `}]}`},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := c.day
			d.stage = newStage(t, c.screen, d.harness)
			must.Step(t, "an empty page", d.begin)
			must.Step(t, "deny and approve", d.approve)
			must.Step(t, "answer a question", d.answer)
			must.Step(t, "steer and interrupt", d.steer)
			must.Step(t, "retry a failure", d.retry)
			must.Step(t, "ride out a restart", d.restart)
			must.Step(t, "a hostile body", d.hostile)
			must.Step(t, "revoked", d.revoked)
		})
	}
}

func (d day) begin(t *testing.T) {
	d.see(t, ".empty", "No agents yet")
	if address := must.Get(browser.Eval[string](d.browser, "location.href"))(t); strings.Contains(address, "key") {
		t.Errorf("the credential stays in the address %s", address)
	}
	d.Must(t, append([]string{"agent", "create", agent, "--harness", d.harness}, d.args...)...)
	d.see(t, ".empty", "Nothing needs you")
}

func (d day) approve(t *testing.T) {
	denied, allowed, reason := d.Workspace+"/denied", d.Workspace+"/allowed", model.Token()
	d.Must(t, "message", "send", agent, d.Model.Cue(model.Reply{Guarded: "touch " + denied}))
	d.see(t, ".card .code", "touch "+denied)
	must.Pass(t, d.browser.Until(`document.title === '(1) supercode'`))
	d.click(t, ".card input", "")
	d.press(t, reason)
	d.click(t, ".card button", "Deny")
	d.Shown(t, reason)
	d.Rests(t, agent)
	d.see(t, ".empty", "Nothing needs you")

	d.Must(t, "message", "send", agent, d.Model.Cue(model.Reply{Guarded: "touch " + allowed}))
	d.see(t, ".card .code", "touch "+allowed)
	d.click(t, ".card button.primary", "Approve")
	d.see(t, ".empty", "Nothing needs you")
	d.Rests(t, agent)
	must.Get(os.Stat(allowed))(t)
	if _, err := os.Stat(denied); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the denied command has run: %v", err)
	}
}

func (d day) answer(t *testing.T) {
	d.Must(t, "message", "send", agent, d.Model.Cue(model.Reply{Calls: []model.Call{d.questions}}))
	d.click(t, "fieldset:first-child .choice", "Blue")
	d.click(t, ".card button", "Answer")
	d.click(t, ".toast.error", "Each question needs an answer")
	d.click(t, "fieldset:last-child input[type=text]", "")
	d.press(t, "Green")
	d.click(t, ".card button", "Answer")
	must.Contain(t, "the answers", d.Told(t, d.walls).Fresh().Text(), d.door)
	d.Rests(t, agent)
}

func (d day) steer(t *testing.T) {
	d.visitAgent(t, agent)
	gate := hosted.NewGate(t, d.World)
	// The turn goes on with more tools until it is steered, so that it cannot end first.
	steps := append([]model.Reply{{Text: "Looking **closely**.", Shell: gate.Command}}, slices.Repeat([]model.Reply{{Shell: "true"}}, 100)...)
	d.write(t, d.Model.Cue(steps...))
	gate.Reached(t)
	d.see(t, ".said strong", "closely")
	d.see(t, ".tool", "pending")
	steer := d.Model.Cue(model.Reply{Text: "Changing course."})
	d.write(t, steer)
	d.see(t, ".bubble.mine", steer)
	gate.Release(t)
	if told := d.Told(t, steer).Fresh(); len(told.Of(model.Result)) == 0 {
		t.Errorf("the text began a turn, and did not join one: %s", told.Text())
	}
	d.see(t, ".said", "Changing course.")
	d.miss(t, ".bubble.pending", "")
	d.Rests(t, agent)

	gate = hosted.NewGate(t, d.World)
	d.write(t, d.Model.Cue(model.Reply{Shell: gate.Command}))
	gate.Reached(t)
	d.click(t, "header button", "Interrupt")
	gate.Gone(t)
	d.see(t, ".note", "Interrupted")
	d.Rests(t, agent)
}

func (d day) retry(t *testing.T) {
	d.visit(t, "Needs you")
	why := model.Token()
	cue := d.Model.Cue(model.Reply{Status: http.StatusBadRequest, Text: why})
	ask := d.Ask(t, agent, cue)
	d.Reaches(t, ask, bus.MailFailed)
	d.Model.Forget(cue)
	d.see(t, ".card[data-kind^=failed]", why)
	d.click(t, ".card button", "Retry")
	d.Reaches(t, ask, bus.Answered)
	d.miss(t, ".card[data-kind^=failed]", "")
	d.visitAgent(t, agent)
	d.see(t, ".note.bad", why)
	d.see(t, ".note.bad ~ .bubble:not(.mine) .heading", "From supercode")
	d.Rests(t, agent)
}

func (d day) restart(t *testing.T) {
	d.visitAgent(t, agent)
	goOn := make(chan struct{})
	d.write(t, d.Model.Cue(model.Reply{Deltas: []string{"Before the restart,\n", "and after it."}, Pause: goOn}))
	d.see(t, ".said", "Before the restart,")
	draft := d.Model.Cue(model.Reply{Text: "The draft has arrived."})
	d.click(t, "footer textarea", "")
	d.press(t, draft)
	d.Must(t, "daemon", "restart")
	close(goOn)
	d.see(t, ".said", "Before the restart,\nand after it.")
	d.Rests(t, agent)

	// What is sent while no daemon runs waits for the next, and arrives once.
	d.Must(t, "daemon", "stop")
	d.see(t, "#connection", "Reconnecting")
	d.click(t, "footer button", "Send")
	d.Must(t, "daemon", "start")
	d.see(t, ".said", "The draft has arrived.")
	d.miss(t, "#connection", "")
	if times := strings.Count(d.Told(t, draft).Text(), draft); times != 1 {
		t.Errorf("the model has the draft %d times", times)
	}
	d.Rests(t, agent)
}

func (d day) hostile(t *testing.T) {
	const markup = `<img src="/stolen" onerror="window.pwned=1"><script>window.pwned=1</script>`
	body := markup + "\n\n![logo](" + d.Model.URL + "/logo.png) [click](javascript:window.pwned=1) <a href=\"https://example.com\">link</a>\n\n```html\n" + markup + "\n```"
	inert := func(where string) {
		t.Helper()
		d.see(t, where+" p", markup)
		d.see(t, where+" .code", markup)
		d.see(t, where+" p", "![logo](")
		if must.Get(browser.Eval[bool](d.browser, `Boolean(window.pwned || document.querySelector('main :is(img, script), .markdown a'))`))(t) {
			t.Fatalf("the body has become markup in %s", where)
		}
	}
	ask := d.Ask(t, agent, d.Model.Cue(model.Reply{Text: body}), "--subject", markup)
	d.Reaches(t, ask, bus.Answered)
	inert(".said")
	d.see(t, ".bubble .heading", markup)
	d.visit(t, "Needs you")
	inert(".card")
	d.click(t, ".card:last-child a", "Open thread")
	d.see(t, "h1", markup)
	inert(".message")
}

func (d day) revoked(t *testing.T) {
	d.Must(t, "web", "--off")
	d.see(t, "#connection", "Reconnecting")
	next := world.MustJSON[bus.WebLink](t, d.World, "web").URL
	d.see(t, ".empty", "This link no longer works")
	d.miss(t, "body", agent+" →")
	must.Pass(t, d.browser.Open(d.link))
	d.see(t, ".empty", "This link no longer works")
	must.Pass(t, d.browser.Open(next))
	d.see(t, "h1", "Needs you")
	d.see(t, ".card", agent)
}
