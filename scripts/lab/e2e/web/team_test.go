package web

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"supercode/bus"
	"supercode/scripts/lab/browser"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

const (
	oldAsk    = "Why is the nightly import slow?"
	oldAnswer = "The import **reopens the database (twice)** for every row.\n\n| Step | Time |\n|---|--:|\n| Parse | 4 s |\n| Write | 212 s |\n\n" +
		"One connection for the whole run is enough:\n\n```diff\n+db := open(path)\n for _, row := range rows {\n-\tdb := open(path)\n \tdb.Insert(row)\n }\n```"
)

// team is a lead with two workers that wait for the owner, and a reviewer at its usage limit. Its page is the one in the README.
type team struct{ *stage }

func TestATeamsNight(t *testing.T) {
	t.Parallel()
	s := team{newStage(t, browser.Desktop, "claude-code", "codex")}
	must.Step(t, "the night's work", s.work)
	must.Step(t, "what needs the owner", s.needs)
	must.Step(t, "the tree", s.tree)
	must.Step(t, "a conversation", s.conversation)
	must.Step(t, "find an old answer", s.search)
	must.Step(t, "threads", s.threads)
	must.Step(t, "the timeline", s.timeline)
	must.Step(t, "usage", s.usage)
	must.Step(t, "by keyboard", s.keyboard)
}

func (s team) on(cue string, reply model.Reply) {
	s.Model.OnFunc(cue, func(model.Request) model.Reply { return reply })
}

func (s team) work(t *testing.T) {
	must.Pass(t, s.InitRepository())
	s.Must(t, "agent", "create", "lead", "--harness", "claude-code")
	s.Must(t, "agent", "create", "reviewer", "--harness", "codex")
	s.on(oldAsk, model.Reply{Text: oldAnswer, Usage: model.Usage{Input: 61_200, Output: 900}})
	s.Must(t, "message", "ask", "lead", oldAsk)
	s.Rests(t, "lead")

	const order, write, choose, review = "Please fix it, and tell users.", "Add a test of a large import", "Write the release note", "Review the import's error handling"
	spawn := func(name, task string) model.Call {
		return model.Tool("mcp__supercode__spawn_agent", model.Spawn{Name: name, Task: task, Worktree: true})
	}
	s.on(order, model.Reply{Text: "I will split this between two workers.", Calls: []model.Call{spawn("tests", write), spawn("docs", choose)}})
	s.on(write, model.Reply{Calls: []model.Call{{Name: "Bash", Input: `{"command":"npm install --save-dev better-sqlite3","description":"Install the driver that the new test needs"}`}}})
	s.on(choose, model.Reply{Calls: []model.Call{{Name: "AskUserQuestion", Input: `{"questions":[{"question":"Which release does this go in?","header":"Release","multiSelect":false,` +
		`"options":[{"label":"2.4.1","description":"A patch, today"},{"label":"2.5.0","description":"With the new exporter"}]}]}`}}})
	s.on(review, model.Reply{Outage: model.UsageLimit(2 * time.Hour)})
	s.Must(t, "message", "send", "lead", order)
	s.Ask(t, "reviewer", review)
	s.Becomes(t, "tests", bus.SessionWaiting)
	s.Becomes(t, "docs", bus.SessionWaiting)
	s.Becomes(t, "reviewer", bus.SessionPaused)
	s.Rests(t, "lead")
}

func (s team) needs(t *testing.T) {
	s.see(t, ".card[data-kind=approval] .code", "npm install --save-dev better-sqlite3")
	s.see(t, ".card[data-kind=question] .choice", "With the new exporter")
	s.see(t, ".card[data-kind=paused]", "usage limit")
	s.look(t, "needs")
}

func (s team) tree(t *testing.T) {
	s.visit(t, "Team")
	s.see(t, `.member[data-depth="0"]:has(meter):has(+ [data-depth="1"])`, "lead")
	s.see(t, `.member[data-depth="1"]:has([data-kind=waiting]) .branch`, "supercode/tests")
	s.see(t, `.member[data-depth="1"] .doing`, "npm install")
	s.see(t, `.member:has([data-kind=paused])`, "reviewer")
	s.look(t, "team")
}

func (s team) conversation(t *testing.T) {
	s.visitAgent(t, "lead")
	s.see(t, ".said td", "212 s")
	s.see(t, ".said .added", "db := open(path)")
	s.click(t, ".tool summary", "spawn_agent")
	s.see(t, ".tool .code", "spawned tests")
	s.look(t, "conversation")
	s.visitAgent(t, "tests")
	s.see(t, ".card button", "Approve")
	s.look(t, "waiting")
}

func (s team) search(t *testing.T) {
	for _, screen := range []browser.Screen{browser.Phone, browser.Desktop} {
		must.Pass(t, s.browser.Show(screen))
		s.visit(t, "Search")
		s.see(t, ".entry", "Write the release note")
		s.click(t, "input[type=search]", "")
		s.press(t, "DATABASE (twice")
		s.see(t, ".entry:has([data-kind=said]) mark", "database (twice")
		s.click(t, ".entry:has([data-kind=answer]) mark", "database (twice")
		s.see(t, ".entry td", "212 s")
		if screen == browser.Desktop {
			s.look(t, "search")
		}
		s.click(t, ".entry a", "Open thread")
		s.see(t, "h1", oldAsk)
	}
}

func (s team) threads(t *testing.T) {
	s.visit(t, "Threads")
	s.see(t, ".thread", "lead → tests")
	s.look(t, "threads")
	s.click(t, ".thread", oldAsk)
	for _, receipt := range []bus.State{bus.Stored, bus.Delivered, bus.Answered} {
		s.see(t, ".message:first-child .receipts li", string(receipt))
	}
	s.write(t, "Thank you.")
	s.Told(t, "Thank you.")
	s.see(t, ".message:nth-child(3) .receipts li", string(bus.Delivered))
	s.Rests(t, "lead")
	s.look(t, "thread")
}

func (s team) timeline(t *testing.T) {
	s.visit(t, "Timeline")
	s.see(t, ".lane:has([data-kind=busy]):not(:has([data-kind=waiting], [data-kind=paused]))", "lead")
	s.see(t, ".lane:has([data-kind=waiting])", "tests")
	s.see(t, ".lane:has([data-kind=paused])", "reviewer")
	s.look(t, "timeline")
}

func (s team) usage(t *testing.T) {
	s.visit(t, "Usage")
	s.see(t, ".figures tr", "lead")
	s.see(t, ".figures td", "61.")
	must.Pass(t, s.browser.Until(`[...document.querySelectorAll('.day span')].some((bar) => bar.title.includes('lead') && bar.offsetHeight > 100)`))
	s.look(t, "usage")
}

func (s team) keyboard(t *testing.T) {
	s.press(t, "2")
	s.see(t, ".member", "docs")
	s.press(t, "jj"+kb.Enter)
	s.see(t, "h1", "docs")
	s.see(t, ".card .choice", "2.4.1")
	s.press(t, "jwNext week"+kb.Enter)
	s.Told(t, "Next week")
	s.miss(t, ".card[data-kind=question]", "")
	s.press(t, "1")
	s.see(t, "h1", "Needs you")
	// From the card, Tab passes its agent's name, Copy, and the two that approve.
	s.press(t, "j"+strings.Repeat(kb.Tab, 5)+kb.Enter)
	world.MustUntil(t, s.World, bus.ListApprovals, bus.None{}, func(all []bus.Approval) bool { return len(all) == 0 })
	s.Told(t, "The user declined.")
}
